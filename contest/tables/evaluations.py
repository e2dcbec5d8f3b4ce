"""Jobs whose problem came with them. A row holds all that was sent, so removing it leaves nothing behind."""

from datetime import datetime

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import Base, TypedJson
from kerneljudge.contest.tables.queue import Job
from kerneljudge.judge.result import Flag, Mode, Result, Verdict
from kerneljudge.judge.text import Text

# SQLite would else give the id of a removed row to a new one.
_IDS_ARE_USED_ONCE = {"sqlite_autoincrement": True}


class StoredBatch(Base):
    __tablename__ = "evaluation_batches"
    __table_args__ = (UniqueConstraint("author_id", "idempotency_key"), _IDS_ARE_USED_ONCE)

    id: Mapped[int] = mapped_column(primary_key=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    name: Mapped[str]
    idempotency_key: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(index=True)

    author: Mapped[Entrant] = relationship()


class StoredEvaluation(Base):
    __tablename__ = "evaluations"
    __table_args__ = (
        UniqueConstraint("author_id", "idempotency_key"),
        # All that the quotas ask is in it, so they never read the rows, which are long.
        Index("ix_evaluations_author", "author_id", "created_at", "entrant_id", "stored_bytes"),
        _IDS_ARE_USED_ONCE,
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    author_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    # The author, or their team at the time. Its quota is charged.
    entrant_id: Mapped[int] = mapped_column(ForeignKey("entrants.id"))
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("evaluation_batches.id"), index=True)
    # None for an item of a batch that was refused.
    job_id: Mapped[int | None] = mapped_column(index=True)
    idempotency_key: Mapped[str | None]
    created_at: Mapped[datetime] = mapped_column(index=True)
    name: Mapped[str]
    # The version of its problem, with the options applied.
    problem: Mapped[str]
    mode: Mapped[Mode]
    stored_bytes: Mapped[int]
    verdict: Mapped[Verdict | None]
    speedup: Mapped[float | None]
    flags: Mapped[tuple[Flag, ...]] = mapped_column(TypedJson(tuple[Flag, ...]), default=())
    refusal: Mapped[Text | None]
    # Of `candidate`, as it was sent.
    digest: Mapped[str]
    # These two come last, since SQLite reads a row from its start.
    result: Mapped[Result | None] = mapped_column(TypedJson(Result), deferred=True)
    # A `Candidate` as JSON. Empty if it was refused.
    candidate: Mapped[bytes] = mapped_column(deferred=True)

    job: Mapped[Job | None] = relationship(primaryjoin="foreign(StoredEvaluation.job_id) == Job.id", viewonly=True)

    def keep(self, result: Result) -> None:
        self.result, self.verdict, self.speedup, self.flags = result, result.verdict, result.speedup, result.flags
