"""Gives the jobs of dead workers to others, and tidies up. Any number of sweepers may run at once."""

import threading
import time
from datetime import timedelta
from functools import partial

import structlog
from sqlalchemy import delete, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from kerneljudge.contest import arrivals, judging
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.evaluations.removal import remove_expired
from kerneljudge.contest.queue import affinity
from kerneljudge.contest.queue.sql import clock
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.queue import HELD, OPEN, Artifact, Job, WorkerRecord

PERIOD_SECONDS = 1.0
# After the database was away, or the whole machine asleep, every lease looks lapsed. The sweeper sees that as a gap
# between its own visits, and gives workers a few heartbeats to renew.
LONGEST_GAP_SECONDS = 10.0
GRACE_SECONDS = 5.0
HUNG_SECONDS = 300.0
DEAD_WORKERS_SHOWN_FOR = timedelta(hours=1)

log = structlog.get_logger()


def release_lapsed(db: Session) -> None:
    lapsed = select(Job).where(Job.state.in_(HELD), Job.lease_until < clock(db))
    for job in db.scalars(lapsed.order_by(Job.id).with_for_update(skip_locked=True)).all():
        leases.lose(db, job)


def evict_artifacts(db: Session) -> None:
    """An artifact only carries a build to a runner. What is worth reusing stays in the builders' caches."""
    needed = select(Job.artifact).where(Job.state.in_(OPEN), Job.artifact.is_not(None))
    db.execute(delete(Artifact).where(Artifact.digest.not_in(needed)))


def forget_dead_workers(db: Session) -> None:
    db.execute(delete(WorkerRecord).where(WorkerRecord.seen_at < clock(db) - DEAD_WORKERS_SHOWN_FOR))


class Sweeper:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._watching_since = self._reached_at = self._swept_at = time.monotonic()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sweeper", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def halt(self) -> None:
        self._stopping.set()

    drain = halt

    def has_stopped(self) -> bool:
        return not self._thread.is_alive()

    def is_ready(self) -> bool:
        return time.monotonic() - self._reached_at < LONGEST_GAP_SECONDS

    def is_hung(self) -> bool:
        return time.monotonic() - self._swept_at > HUNG_SECONDS

    def _run(self) -> None:
        settle, expire = partial(judging.settle_contests, self._site), partial(remove_expired, self._site)
        while not self._stopping.wait(PERIOD_SECONDS):
            for chore in (self._watch_leases, self._tidy, settle, expire):
                try:
                    chore()
                except OperationalError as error:
                    log.warning("the database does not answer", error=str(error.orig))
                except Exception:
                    log.exception("sweep failed")
            self._swept_at = time.monotonic()

    def _watch_leases(self) -> None:
        began, reached_before = time.monotonic(), self._reached_at
        with self._site.writing() as db:
            clock(db)
            self._reached_at = time.monotonic()
            if self._reached_at - reached_before > LONGEST_GAP_SECONDS:
                self._watching_since = self._reached_at
            if began - self._watching_since > GRACE_SECONDS:
                release_lapsed(db)

    def _tidy(self) -> None:
        with self._site.writing() as db:
            evict_artifacts(db)
            forget_dead_workers(db)
            arrivals.forget_dead_servers(db)
            affinity.restart_stranded(db)
