"""One request: who is reading, in which language and zone, and the ways to answer them."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Annotated, Any
from urllib.parse import quote, unquote
from zoneinfo import ZoneInfo

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData

from kerneljudge.contest.accounts import tokens
from kerneljudge.contest.download import Download
from kerneljudge.contest.errors import Refusal
from kerneljudge.contest.inputs import zone_names
from kerneljudge.contest.paging import Paging
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import TokenKind
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.viewer import ANONYMOUS
from kerneljudge.judge.text import Text
from kerneljudge.web import security
from kerneljudge.web.languages import choose_language
from kerneljudge.web.refused import Refused, Typed
from kerneljudge.web.rendering import environment, url

SESSION = tokens.SESSION_COOKIE
# Stands in for the session in the form token of someone who is not signed in.
VISITOR = "kj_visitor"
NOTICE = "kj_notice"
LANGUAGE = "kj_language"
THEME = "kj_theme"
# Set by the page's script.
ZONE = "kj_zone"

YEAR = timedelta(days=365)
PER_PAGE = 50


class Visit:
    def __init__(self, request: Request) -> None:
        cookies = request.cookies
        self.request = request
        self.site: Site = request.app.state.site
        self.session = cookies.get(SESSION, "")
        self.viewer = ANONYMOUS
        self.language = choose_language(cookies.get(LANGUAGE), request.headers.get("Accept-Language", ""))
        self.theme = cookies.get(THEME, "")
        self.zone = ZoneInfo(zone if (zone := unquote(cookies.get(ZONE, ""))) in zone_names() else "UTC")
        self.notice = self.language.plain(unquote(cookies.get(NOTICE, "")))
        self.refused: Refused | None = request.scope.get("refused")
        self.now = now()
        # Tells this showing of a form from any other, so that sending it twice can be told from filling it in twice.
        self.form_id = secrets.token_hex(16)
        self.answer: Response | None = None
        self._shows_refused_form = False
        self._visitor = cookies.get(VISITOR) or secrets.token_urlsafe(32)

    def identify(self) -> None:
        """A session that has ended is no error: its holder is a visitor again."""
        with suppress(Refusal):
            self.viewer = tokens.authenticate(self.site, self.session, TokenKind.SESSION) if self.session else ANONYMOUS

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else ""

    @property
    def origin(self) -> str:
        """The site's own address, for links that leave it."""
        return (self.site.settings.public_url or str(self.request.url.replace(path="", query=""))).rstrip("/")

    @property
    def browser_secret(self) -> str:
        return self.session or self._visitor

    @property
    def form_token(self) -> str:
        return security.form_token(self.browser_secret)

    @property
    def path(self) -> str:
        return quote(self.request.scope["path"])

    def here(self, **changes: object) -> str:
        """This page, with some of its query changed. One that answers a form has only the form's address."""
        if self.request.method == "POST":
            return self._form_page()
        return url(self.path, **(dict(self.request.query_params) | changes))

    def typed_into(self, action: str) -> Typed | None:
        if self.refused is None or self.refused.action != unquote(action):
            return None
        self._shows_refused_form = True
        return self.refused.merged

    @property
    def unsent_texts(self) -> dict[str, str]:
        """What was typed into a form that failed, and that is not among those which this page has shown so far."""
        form = self.refused.typed if self.refused else getattr(self.request.state, "form", FormData())
        return {} if self._shows_refused_form else Typed(form).texts

    def page(self, template: str, /, *, status: int = 200, headers: Mapping[str, str] = {}, **values: Any) -> Response:
        html = environment(self.language).get_template(template).render(visit=self, viewer=self.viewer, **values)
        response = self.answer = HTMLResponse(html, self.refused.refusal.status if self.refused else status, headers)
        if self.session:
            # Or Back would show it again after signing out.
            response.headers["Cache-Control"] = "no-store"
        if VISITOR not in self.request.cookies:
            self.remember(response, VISITOR, self._visitor)
        if self.notice:
            response.delete_cookie(NOTICE)
        return response

    def secret(self, title: Text, secret: str, advice: Text, back: str) -> Response:
        """A token or a link that is shown only this once."""
        return self.page("account/secret.html", title=title, secret=secret, advice=advice, back=back)

    def attachment(self, download: Download) -> Response:
        headers = download.headers | {"Cache-Control": "no-store"}
        return Response(download.content, media_type=download.media_type, headers=headers)

    def redirect(self, address: str, notice: Text | None = None) -> Response:
        """The notice, which must have no values, is shown on the next page."""
        response = self.answer = RedirectResponse(security.local_address(address), 303)
        if notice:
            self.remember(response, NOTICE, quote(notice.template), timedelta(minutes=1))
        return response

    def back(self, notice: Text | None = None) -> Response:
        """To the page that the form was on."""
        return self.redirect(self._form_page(), notice)

    def remember(self, response: Response, name: str, value: str, lifetime: timedelta = YEAR) -> None:
        secure = self.origin.startswith("https:")
        response.set_cookie(name, value, int(lifetime.total_seconds()), secure=secure, httponly=True, samesite="lax")

    def _form_page(self) -> str:
        return security.local_address(str(getattr(self.request.state, "form", {}).get("origin", "/")))


def _visit(request: Request) -> Visit:
    visit = Visit(request)
    visit.identify()
    return visit


def _paging(page: int = 1) -> Paging:
    return Paging(page, PER_PAGE)


Visiting = Annotated[Visit, Depends(_visit)]
Paged = Annotated[Paging, Depends(_paging)]
