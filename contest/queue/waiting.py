"""What to tell someone who waits for a job."""

from dataclasses import dataclass
from statistics import fmean

from sqlalchemy.orm import Session

from kerneljudge.contest.queue.queues import JobQueue, jobs_ahead
from kerneljudge.contest.queue.workers import Worker, fleet
from kerneljudge.contest.tables.queue import Job, JobState, Stage, WorkerState
from kerneljudge.judge.text import Text, say


@dataclass(frozen=True, kw_only=True)
class JobStatus:
    state: JobState
    # In the queue that it waits in; 1 is next.
    place: int | None = None
    # Until it runs on a device. None while the workers have no history to judge by.
    expected_wait_seconds: float | None = None
    progress: Text | None = None
    # Why it is not moving.
    notice: Text | None = None


def status(db: Session, job: Job) -> JobStatus:
    if job.state is not JobState.QUEUED:
        return JobStatus(state=job.state, progress=job.progress)
    workers = [worker for worker in fleet(db) if worker.live]
    path = [JobQueue(), JobQueue(job.board)] if job.stage is Stage.BUILD else [JobQueue(job.board)]
    serving = {queue: [worker for worker in workers if worker.board == queue.board] for queue in path}
    ahead = {queue: jobs_ahead(db, queue, job) for queue in path}
    waits = [wait for queue in path if (wait := _wait(queue, ahead[queue], serving[queue])) is not None]
    return JobStatus(
        state=job.state,
        place=ahead[path[0]] + 1,
        expected_wait_seconds=round(sum(waits), 1) if len(waits) == len(path) else None,
        notice=next(filter(None, (_notice(queue, serving[queue]) for queue in reversed(path))), None),
    )


def _wait(queue: JobQueue, ahead: int, serving: list[Worker]) -> float | None:
    available = [worker for worker in serving if worker.available]
    paces = [worker.mean_job_seconds for worker in available if worker.mean_job_seconds is not None]
    if not paces:
        return None
    # Half a job for those in hand. A job's own build is part of its wait for a device, and its own run is not.
    return fmean(paces) * ((ahead + 0.5) / len(available) + (queue.stage is Stage.BUILD))


def _notice(queue: JobQueue, serving: list[Worker]) -> Text | None:
    if any(worker.available for worker in serving):
        return None
    if queue.stage is Stage.BUILD:
        return say("No builder is online. The job keeps its place and starts when one returns.")
    if any(worker.state is WorkerState.SET_ASIDE for worker in serving):
        return say(
            "The workers of board $board failed their health checks. The job keeps its place and starts when one "
            "recovers.",
            board=queue.board,
        )
    return say(
        "Board $board has no live worker. The job keeps its place and starts when one returns.", board=queue.board
    )
