"""The queue. The database owns each job's state, and Celery only wakes workers.

This is the side that the contest uses. Workers use `contest.dispatch`.
"""

from kerneljudge.contest.queue.broker import connect
from kerneljudge.contest.queue.jobs import (
    cancel,
    device_seconds,
    enqueue,
    gpu_seconds,
    latest_job,
    open_jobs,
    seconds_allowed,
)
from kerneljudge.contest.queue.waiting import JobStatus, status
from kerneljudge.contest.queue.workers import Board, Worker, boards, fleet, register_board
from kerneljudge.contest.tables.queue import Job, JobKind, JobState

__all__ = [
    "Board",
    "Job",
    "JobKind",
    "JobState",
    "JobStatus",
    "Worker",
    "boards",
    "cancel",
    "connect",
    "device_seconds",
    "enqueue",
    "fleet",
    "gpu_seconds",
    "latest_job",
    "open_jobs",
    "register_board",
    "seconds_allowed",
    "status",
]
