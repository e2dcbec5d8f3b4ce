"""Contests, who takes part, and what is said in them."""

import secrets
from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, ForeignKeyConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contest.tables.accounts import Entrant, User
from kerneljudge.contest.tables.base import Base, TypedJson, now
from kerneljudge.contest.tables.problems import Problem


class Rule(StrEnum):
    POINTS = "points"
    GEOMETRIC_MEAN = "geometric_mean"
    SOLVED = "solved"
    CONTRIBUTIONS = "contributions"


class Admission(StrEnum):
    OPEN = "open"
    BY_ORGANIZER = "by_organizer"


class StandingsShown(StrEnum):
    """What anyone but an organizer sees of other entrants' results."""

    NAMES = "names"
    PSEUDONYMS = "pseudonyms"
    OWN_ROW = "own_row"


def new_pseudonym() -> str:
    """No name starts with #. The letters are those that are hard to mistake for another."""
    return "#" + "".join(secrets.choice("23456789ABCDEFGHJKMNPQRSTVWXYZ") for _ in range(8))


class Contest(Base):
    __tablename__ = "contests"

    id: Mapped[int] = mapped_column(primary_key=True)
    slug: Mapped[str] = mapped_column(unique=True)
    title: Mapped[str]
    description: Mapped[str]
    starts_at: Mapped[datetime]
    ends_at: Mapped[datetime]
    freezes_at: Mapped[datetime | None]
    unfrozen: Mapped[bool] = mapped_column(default=False)
    boards: Mapped[tuple[str, ...]] = mapped_column(TypedJson(tuple[str, ...]))
    admission: Mapped[Admission]
    max_team_size: Mapped[int]
    quota_seconds: Mapped[float | None]
    rule: Mapped[Rule]
    accuracy_weight: Mapped[float]
    unsolved_speedup: Mapped[float]
    opens_sources: Mapped[bool]
    finalists: Mapped[int]
    # Only its entrants and the organizers know of it. See `contest.privacy`.
    private: Mapped[bool] = mapped_column(default=False, server_default=false())
    standings_shown: Mapped[StandingsShown] = mapped_column(default=StandingsShown.NAMES, server_default="names")
    # Set once the contest has ended, its submissions are judged and its leaders have been measured again.
    settled: Mapped[bool] = mapped_column(default=False)

    problems: Mapped[list["ContestProblem"]] = relationship(
        order_by="ContestProblem.position", cascade="all, delete-orphan"
    )


class ContestProblem(Base):
    __tablename__ = "contest_problems"

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id"), primary_key=True)
    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"), primary_key=True, index=True)
    position: Mapped[int]
    points: Mapped[float]
    # The `ProblemVersion.task`s whose results count. A version published after the end is added, and replaces none.
    tasks: Mapped[tuple[str, ...]] = mapped_column(TypedJson(tuple[str, ...]))

    problem: Mapped[Problem] = relationship(lazy="joined", innerjoin=True)


class Registration(Base):
    __tablename__ = "registrations"

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id"), primary_key=True)
    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"), primary_key=True, index=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
    disqualified_for: Mapped[str | None]
    pseudonym: Mapped[str] = mapped_column(default=new_pseudonym, server_default="")
    # As a class list has them. Only organizers may read these two.
    student_number: Mapped[str | None]
    student_name: Mapped[str | None]

    entrant: Mapped[Entrant] = relationship(lazy="joined", innerjoin=True)
    members: Mapped[list["RegisteredMember"]] = relationship(
        order_by="(RegisteredMember.joined_at, RegisteredMember.user_id)", cascade="all, delete-orphan"
    )


class RegisteredMember(Base):
    """Who competes in a registered team. It follows the team until the contest ends, and then stays."""

    __tablename__ = "registered_members"
    __table_args__ = (
        ForeignKeyConstraint(
            ["contest_id", "entrant_id"], ["registrations.contest_id", "registrations.entrant_id"], ondelete="CASCADE"
        ),
    )

    contest_id: Mapped[int] = mapped_column(primary_key=True)
    entrant_id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True, index=True)
    joined_at: Mapped[datetime]

    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)


class Announcement(Base):
    __tablename__ = "announcements"

    id: Mapped[int] = mapped_column(primary_key=True)
    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id"), index=True)
    text: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=now)
    edited_at: Mapped[datetime | None]


class Clarification(Base):
    __tablename__ = "clarifications"

    id: Mapped[int] = mapped_column(primary_key=True)
    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id"), index=True)
    problem_id: Mapped[int | None] = mapped_column(ForeignKey("problems.id"))
    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    question: Mapped[str]
    answer: Mapped[str | None]
    public: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)
    answered_at: Mapped[datetime | None]

    problem: Mapped[Problem | None] = relationship()
    entrant: Mapped[Entrant] = relationship()
