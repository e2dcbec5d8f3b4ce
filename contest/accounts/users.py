"""Accounts, as their owners and the admins see them."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import exists, select
from sqlalchemy.orm import Session, selectinload

from kerneljudge.contest import audit, inputs, revisions
from kerneljudge.contest.accounts import names, tokens
from kerneljudge.contest.accounts.tokens import NewToken
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import DELETED, Role, User
from kerneljudge.contest.viewer import ANONYMOUS, Viewer
from kerneljudge.judge.text import say


@dataclass(frozen=True, kw_only=True)
class Account:
    name: str
    role: Role
    affiliation: str
    team: str | None
    has_password: bool
    ban_reason: str | None
    # None: the contest's or the site's.
    quota_seconds: float | None
    created_at: datetime
    may_evaluate: bool = False


def own_account(site: Site, viewer: Viewer) -> Account:
    with site.reading() as db:
        return _account(db.get_one(User, viewer.require_user()))


def set_affiliation(site: Site, viewer: Viewer, affiliation: str) -> Account:
    with site.writing() as db:
        user = db.get_one(User, viewer.require_user())
        user.affiliation = inputs.line(affiliation, say("The affiliation"), required=False)
        return _account(user)


def list_users(site: Site, viewer: Viewer, *, search: str = "", paging: Paging = FIRST_PAGE) -> Page[Account]:
    viewer.require_organizer()
    key = names.key_of(inputs.line(search, say("The search"), required=False))
    query = select(User).where(User.name_key.contains(key, autoescape=True), User.name != DELETED)
    query = query.options(selectinload(User.team))
    with site.reading() as db:
        return paging.fetch(db, query.order_by(User.name_key), _account)


def create_user(site: Site, viewer: Viewer, name: str, role: Role = Role.CONTESTANT) -> NewToken:
    """An account with no password. Its owner signs in with the token."""
    viewer.require_admin()
    return _add(site, viewer, name, role)


def set_role(site: Site, viewer: Viewer, name: str, role: Role, *, revision: str | None = None) -> Account:
    viewer.require_admin()
    with site.writing() as db:
        take_turns(db, "admins")
        user = names.find(db, User, name)
        revisions.require_current(revision, {"role": user.role}, {"role": role})
        user.role = role
        if not _has_admin(db):
            raise Conflict(say("The last admin must stay one."))
        audit.record(db, viewer, "user.set_role", user.name, role=role)
        return _account(user)


def has_admin(site: Site) -> bool:
    with site.reading() as db:
        return _has_admin(db)


def add_user(site: Site, name: str, role: Role = Role.CONTESTANT) -> str:
    """For whoever holds the database itself, and so needs no permission. Gives a token."""
    return _add(site, ANONYMOUS, name, role).token


def add_token(site: Site, name: str) -> str:
    """Likewise: the way back in for an admin who has lost theirs."""
    with site.writing() as db:
        user = names.find(db, User, name)
        audit.record(db, ANONYMOUS, "user.add_token", user.name)
        return tokens.issue_api_token(db, user, "command line").token


def new_user(db: Session, name: str, role: Role) -> User:
    user = User(name=names.claim(db, name), name_key=names.key_of(name), role=role)
    db.add(user)
    db.flush()
    return user


def _add(site: Site, actor: Viewer, name: str, role: Role) -> NewToken:
    with site.writing() as db:
        user = new_user(db, name, role)
        audit.record(db, actor, "user.create", user.name, role=role)
        return tokens.issue_api_token(db, user, "first token")


def _has_admin(db: Session) -> bool:
    return db.scalars(select(exists(select(User.id).where(User.role == Role.ADMIN, User.ban_reason.is_(None))))).one()


def _account(user: User) -> Account:
    return Account(
        name=user.name,
        role=user.role,
        affiliation=user.affiliation,
        team=user.team.name if user.team else None,
        has_password=user.password_hash is not None,
        ban_reason=user.ban_reason,
        quota_seconds=user.quota_seconds,
        created_at=user.created_at,
        may_evaluate=user.may_evaluate or user.role is not Role.CONTESTANT,
    )
