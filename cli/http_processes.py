"""Further processes that answer on the socket of `serve`, since one Python process keeps only one core busy.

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
    def __init__(self, count: int, listener: socket.socket, server: Callable[[], Service], folder: Path) -> None:
        """It forks now. `server` is called in each process, and `folder` is removed after the last."""
        self._count, self._listener, self._server, self._folder = count, listener, server, folder
        self._told, self._telling = _forking.Pipe(duplex=False)
        # The collector then leaves alone what has been imported: it neither copies those pages nor pauses for them.
        gc.freeze()
        self._parent = _forking.Process(target=self._supervise, name="http-parent")
        self._parent.start()

    def start(self) -> None:
        pass

    def halt(self) -> None:
        self._telling.close()

    drain = halt

    def has_stopped(self) -> bool:
        return not self._parent.is_alive()

    def _supervise(self) -> None:
        self._telling.close()
        children = [self._fork() for _ in range(self._count)]
        while self._told not in wait([self._told, *(child.sentinel for child in children)]):
            time.sleep(RESTART_SECONDS)
            for index, child in enumerate(children):
                if not child.is_alive():
                    log.error("an HTTP process died and is started again", status=child.exitcode)
                    children[index] = self._fork()
        self._listener.close()
        deadline = time.monotonic() + STOP_SECONDS
        for child in children:
            child.join(max(0, deadline - time.monotonic()))
            child.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _fork(self) -> BaseProcess:
        child = _forking.Process(target=self._serve, name="http")
        child.start()
        return child

    def _serve(self) -> None:
        server = self._server()
        server.start()
        while not self._told.poll(1):
            if server.has_stopped():
                return
        server.halt()
        while not server.has_stopped():
            time.sleep(0.05)
