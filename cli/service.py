"""What the commands that run for long have in common: signals, probes, and waiting for the database."""

import os
import signal
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from typing import Protocol

import structlog
from sqlalchemy.exc import OperationalError

from kerneljudge.cli.speaking import tell
from kerneljudge.contest import schema
from kerneljudge.contest.site import Site
from kerneljudge.judge.text import say

HALT_SECONDS = 15.0

log = structlog.get_logger()


class Service(Protocol):
    def start(self) -> None: ...

    def drain(self) -> None:
        """Finish what is in hand, then stop."""

    def halt(self) -> None:
        """Stop now."""

    def has_stopped(self) -> bool: ...


class Signals:
    """SIGTERM drains. Ctrl-C, a closed terminal or a second signal halts."""

    def __init__(self) -> None:
        # The one kind of queue that a signal handler may safely put to.
        self._received: SimpleQueue[int] = SimpleQueue()
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            # `nohup` asks that SIGHUP stay ignored.
            if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, lambda number, _frame: self._received.put(number))

    def receive(self, timeout: float) -> int | None:
        try:
            return self._received.get(timeout=timeout)
        except Empty:
            return None

    def run(
        self,
        service: Service,
        is_hung: Callable[[], bool] = lambda: False,
        fault: Callable[[], str | None] = lambda: None,
    ) -> None:
        """A `fault` is one that only a restart mends. The service halts, and the process exits with its words."""
        # Starting takes seconds, and stopping would wait for it.
        if not self._received.empty():
            return
        service.start()
        draining, deadline, found = False, float("inf"), None
        while not service.has_stopped():
            number = self.receive(0.05 if draining else 0.5)
            if not found and (found := fault()):
                number = signal.SIGINT
            if number == signal.SIGTERM and not draining:
                service.drain()
            elif number is not None:
                service.halt()
                deadline = min(deadline, time.monotonic() + HALT_SECONDS)
            draining |= number is not None
            if is_hung() or time.monotonic() > deadline:
                # Cleaning up would wait for the very thread that hangs. Sandboxes die with us, and leases lapse.
                log.error("hung, and exits")
                os._exit(3)
        if found:
            raise SystemExit(found)

    def await_database(self, site: Site, *, migrated: bool = True) -> None:
        """Containers start in any order, so a database that is not there yet is no error."""
        logged = None
        while True:
            try:
                with site.reading() as db:
                    if schema.is_current(db.connection()) or not migrated:
                        return
                reason = "its tables are not up to date: run `kerneljudge migrate`"
            except OperationalError as error:
                reason = str(error.orig)
            if reason != logged:
                log.warning("waiting for the database", reason=(logged := reason))
            if self.receive(0.5):
                raise SystemExit(tell(say("Stopped while waiting for the database.")))


class Probes:
    """/healthz and /readyz for a process that has no other server."""

    def __init__(self, host: str, port: int | None) -> None:
        self.is_ready: Callable[[], bool] = lambda: False
        if port is None:
            return
        probes = self

        class Handler(BaseHTTPRequestHandler):
            timeout = 5

            def do_GET(self) -> None:
                well = {"/healthz": True, "/readyz": probes.is_ready()}.get(self.path)
                statuses = {True: HTTPStatus.OK, False: HTTPStatus.SERVICE_UNAVAILABLE, None: HTTPStatus.NOT_FOUND}
                self.send_response_only(statuses[well])
                self.end_headers()

        server = ThreadingHTTPServer((host, port), Handler)
        threading.Thread(target=server.serve_forever, name="probes", daemon=True).start()
