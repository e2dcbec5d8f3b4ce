"""From when each reader polled for their own job. `contest.queue.watching` now does it for all."""

from sqlalchemy.orm import Session

from kerneljudge.contest.queue.queues import Backlog, JobQueue
from kerneljudge.contest.tables.queue import Job

QUICKEST_POLL_SECONDS = 0.1
POLL_SECONDS_PER_PLACE = 0.25
SLOWEST_POLL_SECONDS = 5.0


def jobs_ahead(db: Session, line: JobQueue, job: Job) -> int:
    """How many of the jobs now waiting in a queue start before this one, were it in that queue."""
    return Backlog(db, line).ahead_of(job.id, job.share)
