"""Further processes that answer on the port of `serve`, since one Python process keeps only one core busy.

They are forks, so they start at once and share most of their memory. A process with threads cannot fork safely. So
`serve` forks one parent for them before it starts any thread, and that one replaces those that die. All of them stop
when `serve` closes a pipe, as it also does by being killed. They leave signals such as Ctrl-C to `serve`.
"""

import gc
import multiprocessing
import os
import shutil
import socket
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

import structlog

from kerneljudge.cli.service import Service
from kerneljudge.judge.sandbox.capacity import usable_processors

MOST_BY_DEFAULT = 4
RESTART_SECONDS = 1.0
STOP_SECONDS = 10.0

log = structlog.get_logger()

_forking = multiprocessing.get_context("fork")


def usual_count() -> int:
    return min(usable_processors(), MOST_BY_DEFAULT)


def shared_folder() -> Path:
    """For what the processes count together. In memory, since writing to a mapped file on a full disk is a crash."""
    return Path(
        tempfile.mkdtemp(prefix="kerneljudge-http-", dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
    )


class HttpProcesses:
    def __init__(
        self, listeners: list[socket.socket], server: Callable[[socket.socket], Service], folder: Path
    ) -> None:
        """It forks now, and calls `server` for each listener but the first. `folder` is removed after the last."""
        self._first, *self._listeners = listeners
        self._server, self._folder = server, folder
        self._told, self._telling = _forking.Pipe(duplex=False)
        # The collector then leaves alone what has been imported: it neither copies those pages nor pauses for them.
        gc.freeze()
        self._parent = _forking.Process(target=self._supervise, name="http-parent")
        self._parent.start()
        _close(self._listeners)

    def start(self) -> None:
        pass

    def halt(self) -> None:
        self._telling.close()

    drain = halt

    def has_stopped(self) -> bool:
        return not self._parent.is_alive()

    def _supervise(self) -> None:
        self._telling.close()
        self._first.close()
        children = [self._fork(listener) for listener in self._listeners]
        while self._told not in wait([self._told, *(child.sentinel for child in children)]):
            time.sleep(RESTART_SECONDS)
            for index, child in enumerate(children):
                if not child.is_alive():
                    log.error("an HTTP process died and is started again", status=child.exitcode)
                    children[index] = self._fork(self._listeners[index])
        _close(self._listeners)
        deadline = time.monotonic() + STOP_SECONDS
        for child in children:
            child.join(max(0, deadline - time.monotonic()))
            child.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _fork(self, listener: socket.socket) -> BaseProcess:
        child = _forking.Process(target=self._serve, args=(listener,), name="http")
        child.start()
        return child

    def _serve(self, listener: socket.socket) -> None:
        _close([each for each in self._listeners if each is not listener])
        server = self._server(listener)
        server.start()
        while not self._told.poll(1):
            if server.has_stopped():
                return
        server.halt()
        while not server.has_stopped():
            time.sleep(0.05)


def _close(listeners: list[socket.socket]) -> None:
    """A copy that stayed open would go on queueing connections that nobody answers."""
    for listener in listeners:
        listener.close()
