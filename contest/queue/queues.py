"""Who is next. There is one queue for the builders and one for each board.

In a queue the share that was served longest ago goes first, and a share's own jobs go in order. So an entrant with
200 jobs gets one turn in each round, like an entrant with one. A long job makes its share sit out some rounds.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Self

from sqlalchemy import ColumnElement, Select, and_, bindparam, case, exists, func, literal_column, select
from sqlalchemy.orm import Session

from kerneljudge.contest.database import take_turns
from kerneljudge.contest.queue.sql import Spelling, Upsert, built_once, clock
from kerneljudge.contest.queue.workers import count_serving
from kerneljudge.contest.tables.queue import DeviceAffinity, Job, JobKind, JobState, KnownBoard, Stage, Turn

# Shorter jobs all count as one turn.
SHORT_JOB = timedelta(seconds=1)
# No one share gets this part of the builders, so that another's build can start at once.
BUILDERS_KEPT_FREE = 1 / 4

_BUILDS = select(Job.share, func.count()).where(Job.state == JobState.BUILDING).group_by(Job.share)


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
    passed_over: list[str] = []
    while job := db.scalar(_next_in(line), {"device_id": device_id, "passed_over": passed_over}):
        if line.stage is Stage.RUN:
            return job
        # Or two builders that claim at once would each count without the other.
        take_turns(db, f"builds:{job.share}")
        if job.share not in (full := shares_at_their_limit(db)):
            return job
        passed_over += full
    return None


def shares_at_their_limit(db: Session) -> Collection[str]:
    """Those that get no further builder until one of their builds has ended."""
    building = db.connection().execute(_BUILDS).all()
    if not building or (builders := count_serving(db, None)) < 2:
        return ()
    most = builders - max(1, int(builders * BUILDERS_KEPT_FREE))
    return {share for share, builds in building if builds >= most}


def charge(db: Session, job: Job) -> None:
    """For a job that its worker lets go of. Its share's next turn comes when the others have had as much time.

    With 6 shares waiting for 2 workers, each is owed a third of the time, so a job of 10 s pays for 30 s.
    """
    if job.claimed_at is None or (held := clock(db) - job.claimed_at) < SHORT_JOB:
        return
    queue = JobQueue.of(job)
    others = db.scalars(select(func.count(Job.share.distinct())).where(queue.waiting(), Job.share != job.share)).one()
    paid_for = held * (others + 1) / max(1, count_serving(db, queue.board))
    if turn := db.get(Turn, (queue.name, job.share), with_for_update=True, populate_existing=True):
        turn.taken_at += paid_for


def take_turn(db: Session, line: JobQueue, job: Job) -> None:
    # First, so that the turn's row, which other claims want too, is locked last.
    db.flush()
    db.connection().execute(_taking_a_turn(db), {"line": line.name, "share": job.share, "taken_at": job.claimed_at})


class Backlog:
    """The jobs that wait in a queue at one moment."""

    def __init__(self, db: Session, queue: JobQueue) -> None:
        ids = defaultdict[str, list[int]](list)
        for job_id, share in db.connection().execute(_waiting_in(queue)).all():
            ids[share].append(job_id)
        self._ids = list(ids.values())
        self._turns = {share: turn for turn, share in enumerate(ids)}

    def ahead_of(self, job_id: int, share: str) -> int:
        """How many of them start before this job, were it in that queue and were all jobs short."""
        if (own := self._turns.get(share)) is None:
            return len(self._ids)
        if not (rounds := bisect_left(self._ids[own], job_id)):
            return own
        return sum(min(len(ids), rounds + (turn < own)) for turn, ids in enumerate(self._ids))


@cache
def _waiting_in(line: JobQueue) -> Select[int, str]:
    waiting = select(Job.id, Job.share).outerjoin(Turn, _turn_in(line)).where(line.waiting())
    return waiting.order_by(Turn.taken_at.asc().nulls_first(), Job.id)


@cache
def _next_in(line: JobQueue) -> Select[Job]:
    """It joins nothing: after a burst the planner still takes the queue for empty, and would join in the worst way."""
    waiting = select(Job.id).where(line.waiting())
    if line.stage is Stage.BUILD:
        waiting = waiting.where(Job.share.not_in(bindparam("passed_over", expanding=True)))
    else:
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
    later = case((Turn.taken_at > turn.excluded.taken_at, Turn.taken_at), else_=turn.excluded.taken_at)
    return turn.on_conflict_do_update(index_elements=[Turn.line, Turn.share], set_={"taken_at": later})


def _spelt_out(word: JobState | Stage) -> ColumnElement[str]:
    """A plan that is made once must know that few jobs are queued, which a parameter would hide from it."""
    return literal_column(f"'{word}'")


def _turn_in(line: JobQueue) -> ColumnElement[bool]:
    return and_(Turn.line == line.name, Turn.share == Job.share)
