"""People, teams, and the ways to prove who one is."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contest.tables.base import Base, now

# The name of every deleted account. See `contest.cleanup`.
DELETED = "#deleted"


class Role(StrEnum):
    CONTESTANT = "contestant"
    ORGANIZER = "organizer"
    ADMIN = "admin"


class EntrantKind(StrEnum):
    USER = "user"
    TEAM = "team"


class TokenKind(StrEnum):
    API = "api"
    SESSION = "session"
    PASSWORD_RESET = "password_reset"


class Entrant(Base):
    """What has a row on a leaderboard, a quota and a turn in the queue: a user or a team."""

    __tablename__ = "entrants"
    __mapper_args__: Any = {"polymorphic_on": "kind"}  # noqa: RUF012

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[EntrantKind]
    name: Mapped[str]
    # The name without case or width, so that nobody passes for another.
    name_key: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    ban_reason: Mapped[str | None]
    quota_seconds: Mapped[float | None]

    @property
    def queue_key(self) -> str:
        return f"{self.kind}:{self.id}"


class Team(Entrant):
    __tablename__ = "teams"
    __mapper_args__ = {"polymorphic_identity": EntrantKind.TEAM}  # noqa: RUF012

    id: Mapped[int] = mapped_column(ForeignKey("entrants.id"), primary_key=True)
    join_code: Mapped[str] = mapped_column(unique=True)


class User(Entrant):
    __tablename__ = "users"
    __mapper_args__ = {"polymorphic_identity": EntrantKind.USER}  # noqa: RUF012

    id: Mapped[int] = mapped_column(ForeignKey("entrants.id"), primary_key=True)
    role: Mapped[Role]
    password_hash: Mapped[str | None]
    affiliation: Mapped[str] = mapped_column(default="")
    team_id: Mapped[int | None] = mapped_column(ForeignKey("teams.id"), index=True)
    # The member who joined first is the captain.
    joined_team_at: Mapped[datetime | None]
    # An organizer may in any case.
    may_evaluate: Mapped[bool] = mapped_column(default=False, server_default=false())

    team: Mapped[Team | None] = relationship(foreign_keys=team_id)


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    kind: Mapped[TokenKind]
    label: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]
    # Of the API token with which a browser signed in. Its session ends with that token.
    parent_digest: Mapped[str | None]

    user: Mapped[User] = relationship()


class Invitation(Base):
    __tablename__ = "invitations"

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    label: Mapped[str]
    role: Mapped[Role]
    uses_left: Mapped[int]
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime]


class Identity(Base):
    """An account at a sign-in provider."""

    __tablename__ = "identities"

    provider: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)

    user: Mapped[User] = relationship()


class PendingSignIn(Base):
    """A browser that has been sent to a provider. It may come back to any replica."""

    __tablename__ = "pending_sign_ins"

    state_digest: Mapped[str] = mapped_column(primary_key=True)
    provider: Mapped[str]
    redirect_uri: Mapped[str]
    nonce: Mapped[str]
    verifier: Mapped[str]
    invitation_digest: Mapped[str | None]
    linking_user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    expires_at: Mapped[datetime] = mapped_column(index=True)


class Attempt(Base):
    """One use of something that is rate-limited."""

    __tablename__ = "attempts"
    __table_args__ = (Index(None, "key", "at"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now, index=True)


class FormReceipt(Base):
    """A form that has been acted on, so that sending it again repeats only the answer."""

    __tablename__ = "form_receipts"
    __table_args__ = (Index(None, "sender", "at"),)

    digest: Mapped[str] = mapped_column(primary_key=True)
    sender: Mapped[str]
    at: Mapped[datetime] = mapped_column(default=now, index=True)
    # Encrypted with a key that only the browser can give. None until the form has been answered.
    answer: Mapped[bytes | None]
