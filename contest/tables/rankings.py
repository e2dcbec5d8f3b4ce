"""Leaderboards as they stand. All of it can be worked out again from the submissions."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import Base, TypedJson


@dataclass(frozen=True)
class Tier:
    """Entries that share a rank."""

    # The sort key of the first of them.
    key: float
    # How many entries are in better tiers.
    ahead: int


@dataclass(frozen=True, order=True)
class Record:
    """A submission that was faster than all received before it."""

    received_at: datetime
    time_us: float
    submission_id: int
    entrant_id: int


class Ranking(Base):
    __tablename__ = "rankings"
    __table_args__ = (UniqueConstraint("problem_id", "board", "scope"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    board: Mapped[str]
    # Which submissions count: see `ranking.scopes`.
    scope: Mapped[str]
    # Drawn when the ranking is made. With the id and `reference_count` it names one state of the ranking and its bests
    # for good, which an id that SQLite hands out again would not.
    stamp: Mapped[str] = mapped_column(default=lambda: secrets.token_hex(8), server_default="")
    entries: Mapped[int] = mapped_column(default=0)
    reference_log_sum: Mapped[float] = mapped_column(default=0.0)
    reference_count: Mapped[int] = mapped_column(default=0)
    time_tiers: Mapped[tuple[Tier, ...]] = mapped_column(TypedJson(tuple[Tier, ...]), default=())
    accuracy_tiers: Mapped[tuple[Tier, ...]] = mapped_column(TypedJson(tuple[Tier, ...]), default=())
    records: Mapped[tuple[Record, ...]] = mapped_column(TypedJson(tuple[Record, ...]), default=())


class Best(Base):
    """An entrant's fastest result in one ranking."""

    __tablename__ = "bests"
    __table_args__ = (
        Index(None, "ranking_id", "time_us", "submission_id"),
        Index(None, "ranking_id", "inaccuracy", "time_us", "submission_id"),
    )

    ranking_id: Mapped[int] = mapped_column(ForeignKey("rankings.id", ondelete="CASCADE"), primary_key=True)
    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"), primary_key=True, index=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), index=True)
    received_at: Mapped[datetime]
    first_solved_at: Mapped[datetime]
    time_us: Mapped[float]
    time_low_us: Mapped[float]
    time_high_us: Mapped[float]
    accuracy: Mapped[float | None]
    # Minus the accuracy, to a tenth of a digit: like the time, less is better.
    inaccuracy: Mapped[float]
    speed_of_light: Mapped[float | None]
    remeasured: Mapped[bool]

    entrant: Mapped[Entrant] = relationship()
