"""What to tell someone who waits for a job."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from kerneljudge.contest.queue.queues import Backlog, JobQueue
from kerneljudge.contest.queue.workers import Worker, fleet
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.queue import HELD, Job, JobState, Stage, WorkerState
from kerneljudge.judge.text import Text, say

_IN_HAND = select(Job.worker, Job.claimed_at).where(Job.state.in_(HELD))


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
    return Outlook(db).status(job)


class Outlook:
    """The queues at one moment. Each is read once, however many jobs are asked about."""

    def __init__(self, db: Session) -> None:
        self._db = db
        self._backlogs: dict[JobQueue, Backlog] = {}

    def status(self, job: Job | Row[*tuple[Any, ...]]) -> JobStatus:
        if job.state is not JobState.QUEUED:
            return JobStatus(state=job.state, progress=job.progress)
        path = [JobQueue(), JobQueue(job.board)] if job.stage is Stage.BUILD else [JobQueue(job.board)]
        for queue in path:
            if queue not in self._backlogs:
                self._backlogs[queue] = Backlog(self._db, queue)
        ahead = {queue: self._backlogs[queue].ahead_of(job.id, job.share) for queue in path}
        waits = [wait for queue in path if (wait := self._wait(queue, ahead[queue])) is not None]
        return JobStatus(
            state=job.state,
            place=ahead[path[0]] + 1,
            expected_wait_seconds=round(sum(waits), 1) if len(waits) == len(path) else None,
            notice=next(filter(None, (_notice(queue, self._serving[queue]) for queue in reversed(path))), None),
        )

    @cached_property
    def _serving(self) -> dict[JobQueue, list[Worker]]:
        serving = defaultdict(list)
        for worker in fleet(self._db):
            if worker.live:
                serving[JobQueue(worker.board)].append(worker)
        return serving

    @cached_property
    def _busy_seconds(self) -> dict[str | None, float]:
        """By worker: how long it has had its present job."""
        moment, in_hand = now(), self._db.connection().execute(_IN_HAND)
        return {worker: (moment - since).total_seconds() for worker, since in in_hand if since}

    def _wait(self, queue: JobQueue, ahead: int) -> float | None:
        available = [worker for worker in self._serving[queue] if worker.available]
        paces = [worker.mean_job_seconds for worker in available if worker.mean_job_seconds is not None]
        if not paces:
            return None
        pace = fmean(paces)
        # A job that has overrun the usual pace is expected to overrun it by as much again.
        overrun = min(self._busy_seconds.get(worker.name, 0.0) for worker in available) - pace
        until_one_is_free = max(pace / 2 / len(available), overrun)
        # A job's own build is part of its wait for a device, and its own run is not.
        return until_one_is_free + pace * (ahead / len(available) + (queue.stage is Stage.BUILD))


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
