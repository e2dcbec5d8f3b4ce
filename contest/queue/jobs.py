"""Jobs as the contest sees them: put in, taken back, counted and charged."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import structlog
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from kerneljudge.contest.queue.broker import wake_after_commit
from kerneljudge.contest.queue.queues import JobQueue, charge
from kerneljudge.contest.queue.sql import Spelling, Upsert, built_once, clock
from kerneljudge.contest.tables.queue import EMULATED, HELD, OPEN, Job, JobKind, JobState, Stage, Tally, is_gpu_board
from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.result import Mode

ORGANIZERS_SHARE = "organizers"
# The kinds that an entrant asks for, and pays for.
OWN_KINDS = (JobKind.JUDGE, JobKind.CHECK, JobKind.EVALUATION)

log = structlog.get_logger()


def enqueue(
    db: Session,
    kind: JobKind,
    *,
    problem_version_id: int | None,
    board: str,
    entrant: str,
    submission_id: int | None = None,
    mode: Mode = Mode.RANKED,
    batch: str | None = None,
) -> Job:
    job = Job(
        kind=kind,
        submission_id=submission_id,
        problem_version_id=problem_version_id,
        entrant=entrant,
        share=entrant if kind in OWN_KINDS else ORGANIZERS_SHARE,
        board=board,
        mode=mode,
        batch=batch,
        state=JobState.QUEUED,
        stage=Stage.RUN if kind is JobKind.CHECK else Stage.BUILD,
        created_at=clock(db),
    )
    db.add(job)
    db.flush()
    wake_after_commit(db, JobQueue.of(job))
    log.info("queued", job=job.id, submission=submission_id, kind=kind.value, board=board)
    return job


def cancel(db: Session, job: Job) -> bool:
    """False if the job had ended. Its worker learns of it at its next heartbeat."""
    db.refresh(job, with_for_update=True)
    if job.state not in OPEN:
        return False
    if job.state is JobState.RUNNING:
        job.device_seconds += seconds_held(db, job)
    end(db, job, JobState.CANCELLED, JobState.CANCELLED)
    return True


def requeue(db: Session, job: Job, stage: Stage | None = None) -> None:
    if job.state in HELD:
        charge(db, job)
    job.state, job.stage = JobState.QUEUED, stage or job.stage
    job.progress = job.lease_until = job.finished_at = None
    wake_after_commit(db, JobQueue.of(job))


def seconds_held(db: Session, job: Job) -> float:
    assert job.claimed_at
    return (clock(db) - job.claimed_at).total_seconds()


def end(db: Session, job: Job, state: JobState, outcome: str) -> None:
    with ending(db, job, state, outcome):
        pass


@contextmanager
def ending(db: Session, job: Job, state: JobState, outcome: str) -> Iterator[None]:
    """A lock is held until the commit, so rows are written in the order of how many others want them.

    First comes the job's, then what the block writes, then the turn's, and last the tally's, which every job of the
    board wants.
    """
    was_held = job.state in HELD
    job.state, job.finished_at = state, clock(db)
    job.progress = job.artifact = job.lease_until = None
    job.build_requests = []
    turnaround = (job.finished_at - job.created_at).total_seconds()
    yield
    db.flush()
    if was_held:
        charge(db, job)
    amounts = {"jobs": 1, "device_seconds": job.device_seconds, "turnaround_seconds": turnaround}
    db.connection().execute(_tallying(db), {"board": job.board, "outcome": str(outcome), **amounts})
    log.info("ended", job=job.id, submission=job.submission_id, outcome=str(outcome), seconds=round(turnaround, 3))


@built_once
def _tallying(spelling: Spelling) -> Upsert:
    tally = spelling.upsert(Tally)
    amounts = (Tally.jobs, Tally.device_seconds, Tally.turnaround_seconds)
    sums = {amount.key: amount + tally.excluded[amount.key] for amount in amounts}
    return tally.on_conflict_do_update(index_elements=[Tally.board, Tally.outcome], set_=sums)


def latest_job(db: Session, submission_id: int, kind: JobKind = JobKind.JUDGE) -> Job | None:
    jobs = select(Job).where(Job.submission_id == submission_id, Job.kind == kind)
    return db.scalar(jobs.order_by(Job.id.desc()).limit(1))


def open_jobs(db: Session, *, entrant: str | None = None, batch: str | None = None, like: str | None = None) -> int:
    """With an entrant: only the jobs that they asked for themselves, so that a rejudge uses up nobody's allowance.

    `like` names a board, and leaves out the jobs that draw on another allowance than its.
    """
    query = select(func.count()).select_from(Job).where(Job.state.in_(OPEN))
    if entrant is not None:
        query = query.where(Job.entrant == entrant, Job.finished_at.is_(None), Job.share == entrant)
    if batch is not None:
        query = query.where(Job.batch == batch)
    return db.execute(query if like is None else query.where(same_allowance(like))).scalar_one()


def same_allowance(board: str) -> ColumnElement[bool]:
    """On `Job`. All GPU boards draw on one allowance, and all processors on another."""
    on_cpu = Job.board.in_((DeviceKind.CPU.value, EMULATED)) | Job.board.startswith(f"{DeviceKind.CPU}-")
    return ~on_cpu if is_gpu_board(board) else on_cpu


def device_seconds(
    db: Session, entrant: str, *, since: datetime, board: str | None = None, like: str | None = None
) -> float:
    """What an entrant was charged for jobs that ended since then. Faults of the judge and rejudges are free."""
    query = select(func.sum(Job.device_seconds)).where(
        Job.entrant == entrant, Job.finished_at >= since, Job.kind.in_(OWN_KINDS)
    )
    if like is not None:
        query = query.where(same_allowance(like))
    return db.scalar(query if board is None else query.where(Job.board == board)) or 0.0


def gpu_seconds(db: Session, entrant: str, *, since: datetime) -> float:
    return device_seconds(db, entrant, since=since, like=DeviceKind.CUDA.value)


def seconds_allowed(db: Session, job: Job) -> float | None:
    """How long a job may hold its device from now on. None: as long as its problem's time limit lets it."""
    if job.most_seconds is None or job.stage is not Stage.RUN:
        return None
    allowed = job.most_seconds
    if job.quota_left_seconds is not None:
        spent_since = device_seconds(db, job.entrant, since=job.created_at, like=job.board)
        allowed = min(allowed, job.quota_left_seconds - spent_since)
    return max(0.0, allowed - job.device_seconds)
