"""Contests, who takes part, and what is said in them."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from sqlalchemy import ColumnElement, ForeignKey, ForeignKeyConstraint, false, func
from sqlalchemy.ext.hybrid import hybrid_property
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


class Measure(StrEnum):
    ACCEPTED = "accepted"
    TIME_US = "time_us"
    SPEEDUP = "speedup"
    SPEED_OF_LIGHT = "speed_of_light"


@dataclass(frozen=True, kw_only=True)
class Band:
    """An accepted submission that reaches the threshold earns this share of its problem's points."""

    measure: Measure
    # The most for a time, and the least for the other figures. The speed of light is 1.
    threshold: float = 0.0
    share: float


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
    late_days: Mapped[int] = mapped_column(default=0, server_default="0")
    late_penalty: Mapped[float] = mapped_column(default=0.0, server_default="0")
    max_submissions: Mapped[int | None]
    chooses_final: Mapped[bool] = mapped_column(default=False, server_default=false())
    # When an organizer ended it early. That cuts late days and earlier extensions short too.
    stopped_at: Mapped[datetime | None]
    # Where late days or an extension reach past the end. `deadlines.work_out` keeps it true.
    overtime_until: Mapped[datetime | None]
    # These two bind the proposals that count in it.
    required_files: Mapped[tuple[str, ...]] = mapped_column(TypedJson(tuple[str, ...]), default=(), server_default="[]")
    requires_faster: Mapped[bool] = mapped_column(default=False, server_default=false())
    # Set once the contest has ended, its submissions are judged and its leaders have been measured again.
    settled: Mapped[bool] = mapped_column(default=False)

    problems: Mapped[list["ContestProblem"]] = relationship(
        order_by="ContestProblem.position", cascade="all, delete-orphan"
    )

    @hybrid_property
    def closes_at(self) -> datetime:
        """The contest runs until then. Nothing that is received later counts for anyone."""
        return self.overtime_until or self.ends_at

    @closes_at.inplace.expression
    @classmethod
    def _closes_at(cls) -> ColumnElement[datetime]:
        return func.coalesce(cls.overtime_until, cls.ends_at)

    def entry_for(self, problem_id: int) -> "ContestProblem":
        return next(entry for entry in self.problems if entry.problem_id == problem_id)


class ContestProblem(Base):
    __tablename__ = "contest_problems"

    contest_id: Mapped[int] = mapped_column(ForeignKey("contests.id"), primary_key=True)
    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"), primary_key=True, index=True)
    position: Mapped[int]
    points: Mapped[float]
    # The `ProblemVersion.task`s whose results count. A version published after the end is added, and replaces none.
    tasks: Mapped[tuple[str, ...]] = mapped_column(TypedJson(tuple[str, ...]))
    # For both, None is the contest's end. See `contest.deadlines`.
    due_at: Mapped[datetime | None]
    closes_at: Mapped[datetime | None]
    bands: Mapped[tuple[Band, ...]] = mapped_column(TypedJson(tuple[Band, ...]), default=(), server_default="[]")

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
