"""Signing up, in and out, and passwords. `kind` says whether a browser's session or an API token is wanted."""

from datetime import timedelta

from sqlalchemy import delete
from sqlalchemy.orm import Session

from kerneljudge.contest import audit
from kerneljudge.contest.accounts import invitations, limits, names, tokens, users
from kerneljudge.contest.accounts.hashing import hash_password, password_matches, secret_digest
from kerneljudge.contest.accounts.tokens import NewToken
from kerneljudge.contest.errors import Forbidden, NotSignedIn
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Identity, Token, TokenKind, User
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import say

RESET_LIFETIME = timedelta(days=3)
# The limit on a name is for one address, or a rival could lock its owner out. All addresses together get this multiple.
ADDRESSES_PER_NAME = 10


def sign_up(
    site: Site,
    name: str,
    password: str,
    *,
    address: str,
    invitation: str | None = None,
    kind: TokenKind = TokenKind.API,
) -> NewToken:
    count_sign_up(site, address)
    password_hash = hash_password(password)
    with site.writing() as db:
        role = invitations.admit(db, site.settings, secret_digest(invitation) if invitation else None)
        user = users.new_user(db, name, role)
        user.password_hash = password_hash
        return grant(db, site, user, kind, "sign-up")


def sign_in(
    site: Site, name: str, password: str, *, address: str, kind: TokenKind = TokenKind.API, label: str = "sign-in"
) -> NewToken:
    user_id = _check_password(site, name, password, address)
    if user_id is None:
        raise NotSignedIn(say("The name or the password is wrong."))
    with site.writing() as db:
        return grant(db, site, db.get_one(User, user_id), kind, label)


def sign_in_with_token(site: Site, secret: str) -> NewToken:
    """A browser session for the holder of an API token, such as a first admin who has no password yet."""
    with site.writing() as db:
        parent, lifetime = tokens.find(db, secret, TokenKind.API), timedelta(days=site.settings.session_days)
        return tokens.issue(db, parent.user, TokenKind.SESSION, lifetime=lifetime, parent=parent)


def sign_out(site: Site, session: str) -> None:
    with site.writing() as db:
        db.execute(delete(Token).where(Token.digest == secret_digest(session), Token.kind == TokenKind.SESSION))


def change_password(
    site: Site, viewer: Viewer, *, current: str, new: str, address: str, keep_session: str = ""
) -> None:
    """Ends the user's other browser sessions. `current` is ignored for an account that has no password yet."""
    user_id = viewer.require_user()
    with site.reading() as db:
        user = db.get_one(User, user_id)
    if user.password_hash and _check_password(site, user.name, current, address) is None:
        raise Forbidden(say("The current password is wrong."))
    password_hash = hash_password(new)
    with site.writing() as db:
        db.get_one(User, user_id).password_hash = password_hash
        others = Token.kind != TokenKind.API, Token.digest != secret_digest(keep_session)
        db.execute(delete(Token).where(Token.user_id == user_id, *others))


def start_password_reset(site: Site, viewer: Viewer, name: str) -> NewToken:
    """Close every way into an account, and give a code with which its owner sets a new password."""
    viewer.require_admin()
    with site.writing() as db:
        user = names.find(db, User, name)
        user.password_hash = None
        tokens.revoke_all(db, user, *TokenKind)
        db.execute(delete(Identity).where(Identity.user_id == user.id))
        audit.record(db, viewer, "user.reset_password", user.name)
        return tokens.issue(db, user, TokenKind.PASSWORD_RESET, lifetime=RESET_LIFETIME)


def finish_password_reset(site: Site, code: str, password: str, *, kind: TokenKind = TokenKind.API) -> NewToken:
    # First without a lock, so that a wrong code costs no hash and a hash holds up no writer.
    tokens.authenticate(site, code, TokenKind.PASSWORD_RESET)
    password_hash = hash_password(password)
    with site.writing() as db:
        user = tokens.holder(db, code, TokenKind.PASSWORD_RESET)
        user.password_hash = password_hash
        tokens.revoke_all(db, user, TokenKind.PASSWORD_RESET)
        return grant(db, site, user, kind, "password reset")


def count_sign_up(site: Site, address: str) -> None:
    with site.writing() as db:
        limits.spend(db, {f"sign-up {limits.network_of(address)}": site.settings.sign_ups_per_address})


def grant(db: Session, site: Site, user: User, kind: TokenKind, label: str = "") -> NewToken:
    tokens.refuse_if_banned(user)
    if kind is TokenKind.SESSION:
        return tokens.issue(db, user, kind, lifetime=timedelta(days=site.settings.session_days))
    return tokens.issue_api_token(db, user, label)


def _check_password(site: Site, name: str, password: str, address: str) -> int | None:
    """The attempt is counted before the password is tried, so guesses sent in parallel gain nothing."""
    settings, network = site.settings, limits.network_of(address)
    with site.writing() as db:
        user = names.look_up(db, User, name)
        # Wrong guesses count against one password, so setting a new one lifts a lockout.
        key = f"{names.key_of(name[:200])} {user.password_hash if user else None}"
        allowances = {
            f"name and address {key} {network}": settings.sign_in_failures_per_name,
            f"name {key}": settings.sign_in_failures_per_name * ADDRESSES_PER_NAME,
            f"address {network}": settings.sign_in_failures_per_address,
        }
        attempts = limits.spend(db, allowances)
    if not password_matches(password, user.password_hash if user else None) or user is None:
        return None
    with site.writing() as db:
        limits.refund(db, attempts)
    return user.id
