"""Signing up, in and out."""

from contextlib import suppress
from datetime import timedelta
from urllib.parse import quote, unquote

from fastapi import APIRouter, Response

from kerneljudge.contest.accounts import external, sign_in, tokens
from kerneljudge.contest.accounts.tokens import NewToken
from kerneljudge.contest.errors import Refusal
from kerneljudge.contest.tables.accounts import TokenKind
from kerneljudge.judge.text import say
from kerneljudge.web.forms import Field
from kerneljudge.web.rendering import url
from kerneljudge.web.visit import SESSION, VISITOR, Visit, Visiting

# These two last while the browser is away at a sign-in provider.
STATE = "kj_state"
NEXT = "kj_next"

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(visit: Visiting, next: str = "/") -> Response:
    return visit.page("account/sign_in.html", next=next, providers=external.list_providers(visit.site, visit.viewer))


@router.post("/sign-in")
def with_password(
    visit: Visiting, name: Field[str] = "", password: Field[str] = "", next: Field[str] = "/"
) -> Response:
    session = sign_in.sign_in(visit.site, name, password, address=visit.address, kind=TokenKind.SESSION)
    return _welcome(visit, session, next)


@router.post("/sign-in/token")
def with_token(visit: Visiting, token: Field[str] = "", next: Field[str] = "/") -> Response:
    return _welcome(visit, sign_in.sign_in_with_token(visit.site, token), next)


@router.post("/sign-in/{provider}")
def leave_for_provider(visit: Visiting, provider: str, invitation: Field[str] = "", next: Field[str] = "/") -> Response:
    departure = external.begin(
        visit.site,
        visit.viewer,
        provider,
        redirect_uri=visit.origin + url("/sign-in", provider, "callback"),
        address=visit.address,
        invitation=invitation,
    )
    # Not a redirect: the policy lets a form lead only to this site.
    response = visit.page("account/leaving.html", destination=departure.url)
    visit.remember(response, STATE, departure.state, external.PATIENCE)
    visit.remember(response, NEXT, quote(next, safe=""), external.PATIENCE)
    return response


@router.get("/sign-in/{provider}/callback")
def return_from_provider(visit: Visiting, provider: str, code: str = "", state: str = "") -> Response:
    cookies = visit.request.cookies
    session = external.finish(visit.site, provider, code=code, state=state, cookie_state=cookies.get(STATE, ""))
    return _welcome(visit, session, unquote(cookies.get(NEXT, "/")))


@router.get("/sign-up")
def sign_up_page(visit: Visiting, invitation: str = "", next: str = "/") -> Response:
    providers = external.list_providers(visit.site, visit.viewer)
    return visit.page("account/sign_up.html", invitation=invitation, next=next, providers=providers)


@router.post("/sign-up")
def sign_up(
    visit: Visiting,
    name: Field[str] = "",
    password: Field[str] = "",
    invitation: Field[str] = "",
    next: Field[str] = "/",
) -> Response:
    session = sign_in.sign_up(
        visit.site, name, password, address=visit.address, invitation=invitation, kind=TokenKind.SESSION
    )
    return _welcome(visit, session, next)


@router.get("/reset-password")
def reset_page(visit: Visiting, code: str = "", next: str = "/") -> Response:
    """It names the account, which a student who follows a link from a class list does not know yet."""
    name = None
    with suppress(Refusal):
        name = tokens.authenticate(visit.site, code, TokenKind.PASSWORD_RESET).name
    return visit.page("account/reset.html", code=code, name=name, next=next)


@router.post("/reset-password")
def reset_password(
    visit: Visiting, code: Field[str] = "", password: Field[str] = "", next: Field[str] = "/"
) -> Response:
    return _welcome(visit, sign_in.finish_password_reset(visit.site, code, password, kind=TokenKind.SESSION), next)


@router.post("/sign-out")
def sign_out(visit: Visiting) -> Response:
    sign_in.sign_out(visit.site, visit.session)
    response = visit.redirect("/sign-in" if visit.site.settings.private else "/", say("You are signed out."))
    response.delete_cookie(SESSION)
    # A sign-in form that Back brings up is then a new one, and not a repeat that gets the ended session again.
    response.delete_cookie(VISITOR)
    return response


def _welcome(visit: Visit, session: NewToken, destination: str) -> Response:
    response = visit.redirect(destination)
    visit.remember(response, SESSION, session.token, timedelta(days=visit.site.settings.session_days))
    return response
