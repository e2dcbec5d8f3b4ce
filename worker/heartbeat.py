"""The thread that tells the database that a worker lives, and keeps its leases."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import structlog

from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.dispatch.leases import Lease
from kerneljudge.contest.queue import workers
from kerneljudge.contest.queue.workers import Beat
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.queue import WorkerState
from kerneljudge.judge.text import Text
from kerneljudge.worker.autocommit import Autocommit

RENEW_SECONDS = 1.0
BEAT_SECONDS = 5.5
# However often progress changes, it is written no more often than this.
GATHER_SECONDS = 0.25

log = structlog.get_logger()


@dataclass(eq=False)
class Hold:
    lease: Lease
    progress: Text | None = None
    revoked: bool = False
    # While the worker itself has the job's row locked the lease cannot be taken away, and a renewal would only wait.
    locked: bool = False
    # Stops this job. None: the heartbeat's own way does.
    interrupt: Callable[[], None] | None = None
    # For a job that shares its device: when it would have begun, had it had the device alone and never waited.
    charged_since: Callable[[], datetime] | None = None


class Heartbeat:
    def __init__(self, site: Site, beat: Beat, interrupt: Callable[[], None]) -> None:
        self.beat = beat
        self._autocommit = Autocommit(site)
        self._interrupt = interrupt
        self._holds: tuple[Hold, ...] = ()
        self._sent_at = 0.0
        self._sent_state: WorkerState | None = None
        self._lock = threading.Lock()
        self._changed = threading.Event()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._changed.set()
        self._thread.join(BEAT_SECONDS)

    def update(self, **changes: Any) -> None:
        with self._lock:
            before, self.beat = self.beat, replace(self.beat, **changes)
        if self.beat.state is not before.state:
            self._changed.set()

    def report(self, progress: Text, hold: Hold | None = None) -> None:
        for each in (hold,) if hold else self._holds:
            each.progress = progress
            self._changed.set()

    @contextmanager
    def holding(self, lease: Lease) -> Iterator[Hold]:
        hold = Hold(lease)
        with self._lock:
            self._holds += (hold,)
        try:
            yield hold
        finally:
            with self._lock:
                self._holds = tuple(each for each in self._holds if each is not hold)

    def revoke(self, hold: Hold | None = None) -> None:
        """Stop that job, or else all that are in hand."""
        # Under the lock, so that it cannot hit the job that comes next.
        with self._lock:
            for each in self._holds:
                if hold in (each, None):
                    each.revoked = True
                    (each.interrupt or self._interrupt)()

    def _run(self) -> None:
        while not self._stopping.is_set():
            self._changed.clear()
            self._attempt(self._send)
            if self._changed.wait(RENEW_SECONDS):
                self._stopping.wait(GATHER_SECONDS)
        self._attempt(self._leave)

    def _send(self) -> None:
        holds, beat = [hold for hold in self._holds if not hold.locked], self.beat
        beat_is_due = time.monotonic() - self._sent_at >= BEAT_SECONDS or beat.state is not self._sent_state
        if not (holds or beat_is_due):
            return
        with self._autocommit.writing() as db:
            if beat_is_due:
                workers.beat(db, beat)
            lost = [hold for hold in holds if not leases.renew(db, hold.lease, hold.progress)]
            for hold in holds:
                if hold.charged_since:
                    leases.charge_from(db, hold.lease, hold.charged_since())
        if beat_is_due:
            self._sent_at, self._sent_state = time.monotonic(), beat.state
        # Again at every beat, since an interrupt that comes between two calls of the judge has no effect.
        for hold in holds:
            if hold.revoked or hold in lost:
                self.revoke(hold)

    def _leave(self) -> None:
        with self._autocommit.writing() as db:
            workers.leave(db, self.beat.name)

    @staticmethod
    def _attempt(action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            log.warning("heartbeat failed", error=str(error))
