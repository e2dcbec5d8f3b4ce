"""Finalists are measured again on one and the same device, because two cards of a board differ a little."""

from datetime import timedelta

import structlog
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from kerneljudge.contest.queue import jobs
from kerneljudge.contest.queue.sql import clock, upsert
from kerneljudge.contest.tables.queue import (
    OPEN,
    DeviceAffinity,
    Job,
    JobKind,
    JobState,
    Stage,
    WorkerRecord,
    WorkerState,
)

# Long enough for a worker to restart.
PATIENCE = timedelta(minutes=5)

log = structlog.get_logger()


def admits(db: Session, job: Job, device_id: str) -> bool:
    """The first device to run a job of a batch gets all of them."""
    if job.kind is not JobKind.REMEASURE or job.stage is not Stage.RUN or job.batch is None:
        return True
    now = clock(db)
    affinity = upsert(db, DeviceAffinity).values(batch=job.batch, board=job.board, device_id=device_id, used_at=now)
    affinity = affinity.on_conflict_do_update(
        index_elements=[DeviceAffinity.batch, DeviceAffinity.board], set_={"used_at": now}
    )
    return db.scalar(affinity.returning(DeviceAffinity.device_id)) == device_id


def restart_stranded(db: Session) -> None:
    """A batch whose device is gone starts over on another, with the jobs that it had finished."""
    deadline = clock(db) - PATIENCE
    unfinished = exists().where(
        Job.batch == DeviceAffinity.batch, Job.board == DeviceAffinity.board, Job.state.in_(OPEN)
    )
    served = exists().where(
        WorkerRecord.device_id == DeviceAffinity.device_id,
        WorkerRecord.board == DeviceAffinity.board,
        WorkerRecord.state != WorkerState.SET_ASIDE,
        WorkerRecord.seen_at > deadline,
    )
    stranded = select(DeviceAffinity).where(DeviceAffinity.used_at < deadline, unfinished, ~served)
    for affinity in db.scalars(stranded.with_for_update(skip_locked=True)).all():
        log.warning("a re-measurement lost its device and starts over", batch=affinity.batch, device=affinity.device_id)
        done = select(Job).where(
            Job.batch == affinity.batch, Job.board == affinity.board, Job.state == JobState.FINISHED
        )
        for job in db.scalars(done).all():
            job.judge_errors = job.lost_leases = 0
            jobs.requeue(db, job, Stage.BUILD)
        db.delete(affinity)
