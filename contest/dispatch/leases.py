"""Jobs as workers see them. A claim is a lease, and only the attempt that still holds it can change the job.

Each function that ends a lease takes the job from `held`, which locks its row until the transaction ends.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

import structlog
from sqlalchemy import BindParameter, ColumnElement, Update, and_, bindparam, or_, select, update
from sqlalchemy.orm import Session

from kerneljudge.contest import judging
from kerneljudge.contest.queue import affinity, jobs, queues
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.queue.sql import Spelling, Upsert, built_once, clock
from kerneljudge.contest.tables.queue import HELD, Artifact, Job, JobKind, JobState, Stage
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.text import Text, say
from kerneljudge.judge.validation.report import ProblemReport

LEASE = timedelta(seconds=15)
MOST_JUDGE_ERRORS = 3
MOST_LOST_LEASES = 4

log = structlog.get_logger()


def _holds(job_id: int | BindParameter[int], attempt: int | BindParameter[int]) -> ColumnElement[bool]:
    return and_(Job.id == job_id, Job.attempt == attempt, or_(*(Job.state == state for state in HELD)))


_HOLDS = _holds(bindparam("job_id"), bindparam("holder"))
_HELD_JOB = select(Job).where(_HOLDS).with_for_update().execution_options(populate_existing=True)


@built_once
def _renewal(spelling: Spelling) -> Update:
    return update(Job).where(_HOLDS).values(lease_until=spelling.clock(LEASE))


@built_once
def _storing_an_artifact(spelling: Spelling) -> Upsert:
    """The stored one may be damaged, which is then why the job was built again."""
    artifact = spelling.upsert(Artifact)
    content = artifact.excluded.content
    return artifact.on_conflict_do_update(
        index_elements=[Artifact.digest], set_={"content": content}, where=Artifact.content != content
    )


@dataclass(frozen=True)
class Lease:
    job_id: int
    attempt: int

    def holds(self) -> ColumnElement[bool]:
        return _holds(self.job_id, self.attempt)


def claim(
    db: Session, line: JobQueue, *, worker: str, device_id: str, only: Callable[[Job], bool] | None = None
) -> Job | None:
    """Lease the fairest waiting job of a queue. If `only` refuses that one, no other passes it."""
    while job := queues.lock_next(db, line, device_id):
        if only and not only(job):
            return None
        if not affinity.admits(db, job, device_id):
            continue
        job.claimed_at = clock(db)
        job.lease_until = job.claimed_at + LEASE
        job.state = JobState.BUILDING if line.stage is Stage.BUILD else JobState.RUNNING
        job.attempt += 1
        job.worker = worker
        queues.take_turn(db, line, job)
        return job
    return None


def give_back(db: Session, worker: str) -> None:
    """For a worker whose claim was cut off: it may have been committed, and only the answer lost."""
    for job in db.scalars(select(Job).where(Job.state.in_(HELD), Job.worker == worker).with_for_update()).all():
        jobs.requeue(db, job)


def held(db: Session, lease: Lease) -> Job | None:
    """None once the job has been cancelled or given to another attempt."""
    return db.scalar(_HELD_JOB, {"job_id": lease.job_id, "holder": lease.attempt})


def renew(db: Session, lease: Lease, progress: Text | None) -> bool:
    values = {"job_id": lease.job_id, "holder": lease.attempt, "progress": progress}
    return db.connection().execute(_renewal(db), values).rowcount > 0


def charge_from(db: Session, lease: Lease, moment: datetime) -> None:
    """A job that shares its device counts as claimed later, so that cancelling it costs only its share of the time."""
    db.connection().execute(update(Job).where(lease.holds()).values(claimed_at=moment))


def finish_build(db: Session, job: Job, artifact: bytes) -> None:
    digest = hashlib.sha256(artifact).hexdigest()
    db.connection().execute(_storing_an_artifact(db), {"digest": digest, "content": artifact})
    job.artifact = digest
    jobs.requeue(db, job, Stage.RUN)


def build_again(db: Session, job: Job, request: str) -> None:
    """The submission asked for a build while it ran: the device is freed, and a builder does the work."""
    job.device_seconds += jobs.seconds_held(db, job)
    job.build_requests = [*job.build_requests, request]
    jobs.requeue(db, job, Stage.BUILD)


def finish(db: Session, job: Job, result: Result) -> None:
    """Store a verdict. A fault of the judge's own is tried again first, and is never charged."""
    if result.worth_another_try:
        job.judge_errors += 1
        if job.judge_errors < MOST_JUDGE_ERRORS:
            log.warning("will retry", job=job.id, submission=job.submission_id, reason=result.message)
            # The build may be what is at fault, so the last try makes a new one.
            rebuild = job.judge_errors == MOST_JUDGE_ERRORS - 1 and job.kind is not JobKind.CHECK
            jobs.requeue(db, job, Stage.BUILD if rebuild else job.stage)
        else:
            _give_up(db, job, result)
        return
    job.device_seconds += result.device_seconds
    with jobs.ending(db, job, JobState.FINISHED, result.verdict):
        judging.record_result(db, job, result)


def finish_check(db: Session, job: Job, report: ProblemReport) -> None:
    job.device_seconds += jobs.seconds_held(db, job)
    judging.record_report(db, job, report)
    jobs.end(db, job, JobState.FINISHED, "sound" if report.sound else "unsound")


def finish_import(db: Session, job: Job, provisional: Problem, problem: Problem) -> None:
    job.device_seconds += jobs.seconds_held(db, job) if job.stage is Stage.RUN else 0.0
    judging.record_import(db, job, provisional, problem)
    jobs.requeue(db, job)


def fail_import(db: Session, job: Job, reason: Text) -> None:
    _stop(db, job, Verdict.PROBLEM_ERROR, reason, jobs.seconds_held(db, job) if job.stage is Stage.RUN else 0.0)


def run_out(db: Session, job: Job, seconds: float) -> None:
    """It was stopped after the `queue.seconds_allowed`. That is its author's doing, so the time is charged."""
    reason = say(
        "It was stopped after $seconds s on the device. A proposal may use what is left of your quota, and at most "
        "$most s. Make its cases smaller, or ask an organizer for more.",
        seconds=f"{job.device_seconds + seconds:.0f}",
        most=f"{job.most_seconds:g}",
    )
    if job.kind is JobKind.EVALUATION:
        reason = say(
            "It was stopped after $seconds s on the device, which is the limit for an evaluation. Make its sizes "
            "smaller.",
            seconds=f"{job.most_seconds:g}",
        )
    _stop(db, job, Verdict.TIME_LIMIT, reason, seconds)


def _stop(db: Session, job: Job, verdict: Verdict, reason: Text, seconds: float) -> None:
    if job.kind is not JobKind.CHECK:
        finish(db, job, Result.of(verdict, reason, mode=job.mode, device_seconds=seconds))
        return
    job.device_seconds += seconds
    judging.record_failed_check(db, job, reason)
    jobs.end(db, job, JobState.FINISHED, verdict)


def lose(db: Session, job: Job) -> None:
    """The worker stopped beating. The job may be what killed it, so it gets only a few more."""
    job.lost_leases += 1
    log.warning("lease lost", job=job.id, submission=job.submission_id, worker=job.worker, times=job.lost_leases)
    if job.lost_leases < MOST_LOST_LEASES:
        jobs.requeue(db, job)
        return
    reason = say(
        "$count workers stopped while they had this job, so it was not tried again. Nothing was charged. "
        "Tell an organizer.",
        count=job.lost_leases,
    )
    _give_up(db, job, Result.of(Verdict.JUDGE_ERROR, reason, mode=job.mode))


def _give_up(db: Session, job: Job, result: Result) -> None:
    job.device_seconds = 0.0
    if job.kind is JobKind.CHECK:
        judging.record_failed_check(db, job, say("The check could not be finished. $reason", reason=result.message))
    else:
        judging.record_result(db, job, result)
    jobs.end(db, job, JobState.FINISHED, Verdict.JUDGE_ERROR)
