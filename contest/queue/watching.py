"""Tells those who wait of each change to their job.

The verdict is stored by another process, and SQLite can notify nobody, so somebody must poll. One thread does it for
all who wait in this process, with one query.
"""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

import structlog
from sqlalchemy import bindparam, select
from sqlalchemy.exc import SQLAlchemyError

from kerneljudge.contest.errors import TooMany
from kerneljudge.contest.queue.waiting import JobStatus, Outlook
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.queue import OPEN, Job, JobState
from kerneljudge.judge.text import say

POLL_SECONDS = 0.1
# Places cost more to work out than states do.
PLACES_SECONDS = 1.0
# The thread rests for this many times as long as it has worked, up to `PLACES_SECONDS`.
REST_FACTOR = 10
# A move from place 100 to 99 is no news, and each job that starts would be one for everybody behind it.
LEAST_MOVE = 0.1
# For each user, and for all visitors together.
MOST_WATCHES = 500
RETRY_AFTER_SECONDS = 5

log = structlog.get_logger()

_JOBS = select(Job.id, Job.state, Job.stage, Job.board, Job.share, Job.progress).where(
    Job.id.in_(bindparam("ids", expanding=True))
)


@dataclass(eq=False)
class _Watch:
    job_id: int
    told: JobStatus
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    dismissed: bool = False

    def offer(self, status: JobStatus) -> None:
        told = self.told
        moved = abs((status.place or 0) - (told.place or 0)) > LEAST_MOVE * (told.place or 0)
        if moved or replace(status, place=told.place, expected_wait_seconds=told.expected_wait_seconds) != told:
            self.told = status
            self.wake()

    def wake(self) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self.loop.call_soon_threadsafe(self.changed.set)


class Watcher:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._watches: set[_Watch] = set()
        self._by_user = Counter[int | None]()
        self._lock = threading.Lock()
        self._polling = False

    def admit(self, user_id: int | None) -> None:
        if self._by_user[user_id] >= MOST_WATCHES:
            text = say("You follow $limit submissions at once, which is the limit.", limit=MOST_WATCHES)
            raise TooMany(text, RETRY_AFTER_SECONDS)

    async def follow(
        self, job_id: int, known: JobStatus, user_id: int | None, seconds: float
    ) -> AsyncGenerator[JobStatus, None]:
        """Until the job has ended, or the time is up. A slow reader gets only the latest status."""
        watch, deadline = _Watch(job_id, known), time.monotonic() + seconds
        with self._lock:
            self._watches.add(watch)
            self._by_user[user_id] += 1
            if not self._polling:
                self._polling = True
                threading.Thread(target=self._poll, name="watcher", daemon=True).start()
        try:
            while known.state in OPEN:
                try:
                    await asyncio.wait_for(watch.changed.wait(), deadline - time.monotonic())
                except TimeoutError:
                    return
                if watch.dismissed:
                    return
                watch.changed.clear()
                yield (known := watch.told)
        finally:
            with self._lock:
                self._watches.remove(watch)
                self._by_user -= Counter([user_id])

    def dismiss(self) -> None:
        """For a server that stops: end every stream now. Their readers ask again, of another server or later."""
        with self._lock:
            for watch in self._watches:
                watch.dismissed = True
                watch.wake()

    def _poll(self) -> None:
        rest, placed_at = POLL_SECONDS, 0.0
        while True:
            time.sleep(rest)
            with self._lock:
                watches = list(self._watches)
                self._polling = bool(watches)
            if not watches:
                return
            began = time.monotonic()
            if with_places := began - placed_at >= PLACES_SECONDS:
                placed_at = began
            try:
                self._look(watches, with_places)
                rest = min(max(POLL_SECONDS, REST_FACTOR * (time.monotonic() - began)), PLACES_SECONDS)
            except Exception as error:
                log.warning("could not look at jobs", error=str(error), exc_info=not isinstance(error, SQLAlchemyError))
                rest = PLACES_SECONDS

    def _look(self, watches: list[_Watch], with_places: bool) -> None:
        with self._site.reading() as db:
            jobs = {job.id: job for job in db.connection().execute(_JOBS, {"ids": [each.job_id for each in watches]})}
            outlook = Outlook(db)
            for watch in watches:
                job = jobs.get(watch.job_id)
                if job and (with_places or not job.state is watch.told.state is JobState.QUEUED):
                    watch.offer(outlook.status(job))


@cache
def watcher_of(site: Site) -> Watcher:
    return Watcher(site)
