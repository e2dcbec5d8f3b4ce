"""Submissions, and their further results from a rejudge or a final measurement."""

import math
from datetime import datetime
from enum import StrEnum
from typing import Self

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import Base, TypedJson, now
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.tables.queue import Job
from kerneljudge.judge.result import Mode, Result, Verdict


def _finite(figure: float | None) -> float | None:
    return figure if figure is not None and math.isfinite(figure) else None


class RejudgeState(StrEnum):
    OPEN = "open"
    APPLIED = "applied"
    DISCARDED = "discarded"


class Judged:
    """A result, with the figures that lists and leaderboards need in columns of their own."""

    job_id: Mapped[int | None] = mapped_column(index=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("problem_versions.id"))
    result: Mapped[Result | None] = mapped_column(TypedJson(Result), deferred=True)
    verdict: Mapped[Verdict | None]
    speedup: Mapped[float | None]
    time_us: Mapped[float | None]
    time_low_us: Mapped[float | None]
    time_high_us: Mapped[float | None]
    reference_time_us: Mapped[float | None]
    accuracy: Mapped[float | None]
    speed_of_light: Mapped[float | None]

    def keep(self, result: Result) -> None:
        self.result = result
        self.verdict = result.verdict
        self.speedup = result.speedup
        self.time_us = result.time_us
        self.time_low_us, self.time_high_us = result.time_interval_us or (result.time_us, result.time_us)
        self.reference_time_us = result.reference_time_us
        self.accuracy = _finite(result.accuracy)
        self.speed_of_light = _finite(result.speed_of_light)


class Submission(Judged, Base):
    __tablename__ = "submissions"
    __table_args__ = (
        UniqueConstraint("author_id", "idempotency_key"),
        Index(None, "entrant_id", "id"),
        Index(None, "author_id", "id"),
        Index(None, "problem_id", "id"),
        Index(None, "batch_id", "id"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    problem_id: Mapped[int] = mapped_column(ForeignKey("problems.id"))
    author_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    # The author, or their team at the time.
    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    board: Mapped[str]
    mode: Mapped[Mode]
    filename: Mapped[str]
    blob: Mapped[str] = mapped_column(ForeignKey("blobs.digest"), index=True)
    received_at: Mapped[datetime] = mapped_column(default=now)
    idempotency_key: Mapped[str | None]
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("batches.id"))
    disqualified_for: Mapped[str | None]

    problem: Mapped[Problem] = relationship()
    version: Mapped[ProblemVersion] = relationship()
    job: Mapped[Job] = relationship(primaryjoin="foreign(Submission.job_id) == Job.id", viewonly=True)
    author: Mapped[Entrant] = relationship(foreign_keys=author_id)
    entrant: Mapped[Entrant] = relationship(foreign_keys=entrant_id)


class Batch(Base):
    __tablename__ = "batches"
    __table_args__ = (UniqueConstraint("author_id", "idempotency_key"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    idempotency_key: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(default=now)


class Rejudge(Base):
    __tablename__ = "rejudges"

    id: Mapped[int] = mapped_column(primary_key=True)
    reason: Mapped[str]
    state: Mapped[RejudgeState] = mapped_column(default=RejudgeState.OPEN)
    organizer_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    created_at: Mapped[datetime] = mapped_column(default=now)

    organizer: Mapped[Entrant] = relationship()


class Retrial(Judged, Base):
    """Another run of a submission. It belongs either to a rejudge or to the final measurement of a contest."""

    __tablename__ = "retrials"

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[int] = mapped_column(ForeignKey("submissions.id"), index=True)
    rejudge_id: Mapped[int | None] = mapped_column(ForeignKey("rejudges.id"), index=True)
    contest_id: Mapped[int | None] = mapped_column(ForeignKey("contests.id"), index=True)
    earlier_verdict: Mapped[Verdict | None]
    earlier_speedup: Mapped[float | None]

    submission: Mapped[Submission] = relationship()

    @classmethod
    def of(cls, submission: Submission, version_id: int, job_id: int, **owner_id: int) -> Self:
        return cls(
            submission=submission,
            version_id=version_id,
            job_id=job_id,
            earlier_verdict=submission.verdict,
            earlier_speedup=submission.speedup,
            **owner_id,
        )
