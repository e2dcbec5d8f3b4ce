"""Tokens for the API, and the sessions of browsers. Each is shown once and stored hashed."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import bindparam, delete, func, or_, select
from sqlalchemy.orm import Session, joinedload

from kerneljudge.contest import inputs
from kerneljudge.contest.accounts.hashing import new_secret, secret_digest
from kerneljudge.contest.errors import Conflict, Forbidden, NotFound, NotSignedIn
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Token, TokenKind, User
from kerneljudge.contest.tables.base import UtcDateTime, now
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import say

SESSION_COOKIE = "kj_session"
MAX_API_TOKENS = 100
# Past it, a user's oldest browser session ends.
MAX_SESSIONS = 100
MAX_DAYS = 3650

_UNEXPIRED = or_(Token.expires_at.is_(None), Token.expires_at > bindparam("now", callable_=now, type_=UtcDateTime))
_HOLDER = (
    select(User.id, User.name, User.role, User.team_id, User.ban_reason)
    .join(Token, Token.user_id == User.id)
    .where(Token.digest == bindparam("digest"), Token.kind == bindparam("kind"), _UNEXPIRED)
)


@dataclass(frozen=True)
class TokenView:
    id: int
    kind: TokenKind
    label: str
    created_at: datetime
    expires_at: datetime | None


@dataclass(frozen=True)
class NewToken:
    id: int
    user: str
    token: str
    expires_at: datetime | None


def authenticate(site: Site, secret: str, kind: TokenKind = TokenKind.API) -> Viewer:
    """Nearly every request begins here, so it loads no objects."""
    with site.reading() as db:
        user = db.connection().execute(_HOLDER, {"digest": secret_digest(secret), "kind": kind}).first()
    if user is None:
        raise _wrong_token()
    _refuse_if(user.ban_reason)
    return Viewer(id=user.id, name=user.name, role=user.role, team_id=user.team_id)


def create_token(site: Site, viewer: Viewer, label: str, days: int | None = None) -> NewToken:
    with site.writing() as db:
        return issue_api_token(db, db.get_one(User, viewer.require_user()), label, days)


def list_tokens(site: Site, viewer: Viewer, paging: Paging = FIRST_PAGE) -> Page[TokenView]:
    query = select(Token).where(Token.user_id == viewer.require_user(), _UNEXPIRED).order_by(Token.id.desc())
    with site.reading() as db:
        return paging.fetch(
            db, query, lambda row: TokenView(row.id, row.kind, row.label, row.created_at, row.expires_at)
        )


def revoke_token(site: Site, viewer: Viewer, token_id: int) -> None:
    """The browsers that signed in with it are signed out."""
    user_id = viewer.require_user()
    with site.writing() as db:
        token = inputs.by_id(db, Token, token_id)
        if token is None or token.user_id != user_id:
            raise NotFound(say("There is no such token."))
        db.execute(delete(Token).where(Token.user_id == user_id, Token.parent_digest == token.digest))
        db.delete(token)


def holder(db: Session, secret: str, kind: TokenKind) -> User:
    return find(db, secret, kind).user


def find(db: Session, secret: str, kind: TokenKind) -> Token:
    query = select(Token).where(Token.digest == secret_digest(secret), Token.kind == kind, _UNEXPIRED)
    token = db.scalar(query.options(joinedload(Token.user, innerjoin=True)))
    if token is None:
        raise _wrong_token()
    refuse_if_banned(token.user)
    return token


def refuse_if_banned(user: User) -> None:
    _refuse_if(user.ban_reason)


def issue(
    db: Session,
    user: User,
    kind: TokenKind,
    label: str = "",
    lifetime: timedelta | None = None,
    parent: Token | None = None,
) -> NewToken:
    """A token that is given in exchange for a parent does not outlast it."""
    db.execute(delete(Token).where(Token.user_id == user.id, ~_UNEXPIRED))
    if kind is TokenKind.SESSION:
        sessions = select(Token.id).filter_by(user_id=user.id, kind=kind).order_by(Token.id.desc())
        db.execute(delete(Token).where(Token.id.in_(sessions.offset(MAX_SESSIONS - 1))))
    secret = new_secret("kj")
    expires_at = min(
        filter(None, [now() + lifetime if lifetime else None, parent.expires_at if parent else None]), default=None
    )
    token = Token(digest=secret_digest(secret), user_id=user.id, kind=kind, label=label, expires_at=expires_at)
    token.parent_digest = parent.digest if parent else None
    db.add(token)
    db.flush()
    return NewToken(token.id, user.name, secret, expires_at)


def issue_api_token(db: Session, user: User, label: str, days: int | None = None) -> NewToken:
    if days is not None:
        inputs.within(days, say("The number of days"), 1, MAX_DAYS)
    held = select(func.count()).where(Token.user_id == user.id, Token.kind == TokenKind.API, _UNEXPIRED)
    if db.scalars(held).one() >= MAX_API_TOKENS:
        raise Conflict(say("You have $limit tokens, which is the limit. Revoke one first.", limit=MAX_API_TOKENS))
    label = inputs.line(label, say("The label"), required=False)
    return issue(db, user, TokenKind.API, label, timedelta(days=days) if days else None)


def revoke_all(db: Session, user: User, *kinds: TokenKind) -> None:
    db.execute(delete(Token).where(Token.user_id == user.id, Token.kind.in_(kinds)))


def _wrong_token() -> NotSignedIn:
    return NotSignedIn(say("This token is wrong, expired or revoked."))


def _refuse_if(ban_reason: str | None) -> None:
    if ban_reason is not None:
        raise Forbidden(say("This account is banned: $reason", reason=ban_reason))
