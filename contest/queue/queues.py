"""Who is next. There is one queue for the builders and one for each board.

In a queue the share that was served longest ago goes first, and a share's own jobs go in order. So an entrant with
200 jobs gets one turn in each round, like an entrant with one.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

from sqlalchemy import ColumnElement, Select, and_, bindparam, case, exists, func, literal_column, select
from sqlalchemy.orm import Session

from kerneljudge.contest.queue.sql import Spelling, Upsert, built_once
from kerneljudge.contest.tables.queue import DeviceAffinity, Job, JobKind, JobState, KnownBoard, Stage, Turn


@dataclass(frozen=True)
class JobQueue:
    # None: the builders, who serve every board.
    board: str | None = None

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(job.board if job.stage is Stage.RUN else None)

    @property
    def stage(self) -> Stage:
        return Stage.BUILD if self.board is None else Stage.RUN

    @property
    def name(self) -> str:
        """Also the name of its Celery queue."""
        return "build" if self.board is None else f"run.{self.board}"

    def waiting(self) -> ColumnElement[bool]:
        # A builder needs to know the device that it builds for.
        # `IS TRUE` has the boards read once, and not joined to each job.
        board = Job.board.in_(select(KnownBoard.name)).is_(True) if self.board is None else Job.board == self.board
        return and_(Job.state == _spelt_out(JobState.QUEUED), Job.stage == _spelt_out(self.stage), board)


def lock_next(db: Session, line: JobQueue, device_id: str) -> Job | None:
    return db.scalar(_next_in(line), {"device_id": device_id})


def take_turn(db: Session, line: JobQueue, job: Job) -> None:
    # First, so that the turn's row, which other claims want too, is locked last.
    db.flush()
    db.connection().execute(_taking_a_turn(db), {"line": line.name, "share": job.share, "taken_at": job.claimed_at})


def jobs_ahead(db: Session, line: JobQueue, job: Job) -> int:
    """How many of the jobs now waiting in a queue start before this one, were it in that queue."""
    older = func.sum(case((Job.id < job.id, 1), else_=0))
    shares = db.execute(
        select(Job.share, func.count().label("jobs"), older.label("older"))
        .outerjoin(Turn, _turn_in(line))
        .where(line.waiting())
        .group_by(Job.share, Turn.taken_at)
        .order_by(Turn.taken_at.asc().nulls_first(), func.min(Job.id))
    ).all()
    own = next((index for index, row in enumerate(shares) if row.share == job.share), None)
    if own is None:
        return len(shares)
    rounds = shares[own].older
    return sum(min(row.jobs, rounds + (index < own)) for index, row in enumerate(shares))


@cache
def _next_in(line: JobQueue) -> Select[Job]:
    """It joins nothing: after a burst the planner still takes the queue for empty, and would join in the worst way."""
    waiting = select(Job.id).where(line.waiting())
    if line.stage is Stage.RUN:
        elsewhere = exists().where(
            DeviceAffinity.batch == Job.batch,
            DeviceAffinity.board == Job.board,
            DeviceAffinity.device_id != bindparam("device_id"),
        )
        waiting = waiting.where((Job.kind != JobKind.REMEASURE) | ~elsewhere)
    served_at = select(Turn.taken_at).where(_turn_in(line)).scalar_subquery()
    # A job whose worker died has had its turn already, and has waited out a lease since.
    first = waiting.order_by(Job.lost_leases == 0, served_at.asc().nulls_first(), Job.id).limit(1)
    # As a subquery, so that ids are sorted and not whole rows. The outer lock finds the row as it is now.
    chosen = first.with_for_update(of=Job, skip_locked=True).correlate(None).scalar_subquery()
    return select(Job).where(Job.id == chosen).with_for_update()


@built_once
def _taking_a_turn(spelling: Spelling) -> Upsert:
    turn = spelling.upsert(Turn)
    return turn.on_conflict_do_update(index_elements=[Turn.line, Turn.share], set_={"taken_at": turn.excluded.taken_at})


def _spelt_out(word: JobState | Stage) -> ColumnElement[str]:
    """A plan that is made once must know that few jobs are queued, which a parameter would hide from it."""
    return literal_column(f"'{word}'")


def _turn_in(line: JobQueue) -> ColumnElement[bool]:
    return and_(Turn.line == line.name, Turn.share == Job.share)
