"""The worker processes of one machine, each started again if it dies.

A child reads its slot from standard input, and halts when that closes. So none outlives its parent, even one that
was killed, and each still gives its job back and clears its sandboxes away. On standard output it says
whether it is listening for jobs.
"""

import os
import signal
import subprocess
import sys
import threading

import msgspec
import structlog

from kerneljudge.contest.settings import Settings
from kerneljudge.worker.slot import WorkerSlot

RESTART_SECONDS = 2.0
LISTENING, NOT_LISTENING = b"listening\n", b"not listening\n"

log = structlog.get_logger()


class Supervisor:
    def __init__(self, posts: list[WorkerSlot], settings: Settings) -> None:
        self._environment = os.environ | {"KERNELJUDGE_DATA": str(settings.data.resolve())}
        self._children: dict[int, subprocess.Popen[bytes]] = {}
        self._listening = [False] * len(posts)
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._watchers = [threading.Thread(target=self._watch, args=entry, daemon=True) for entry in enumerate(posts)]

    def start(self) -> None:
        for watcher in self._watchers:
            watcher.start()

    def drain(self) -> None:
        with self._lock:
            self._stopping.set()
            for child in self._children.values():
                child.send_signal(signal.SIGTERM)

    def halt(self) -> None:
        with self._lock:
            self._stopping.set()
            for child in self._children.values():
                assert child.stdin
                child.stdin.close()
                # One that is still importing has no handler yet, and no job: this ends it at once.
                child.send_signal(signal.SIGHUP)

    def is_ready(self) -> bool:
        return not self._stopping.is_set() and all(self._listening)

    def has_stopped(self) -> bool:
        return not any(watcher.is_alive() for watcher in self._watchers)

    def _watch(self, index: int, slot: WorkerSlot) -> None:
        while child := self._spawn(index, slot):
            with child:
                for line in child.stdout or ():
                    self._listening[index] = line == LISTENING
                self._listening[index] = False
                status = child.wait()
            if not self._stopping.is_set():
                log.error("a worker died and is started again", board=slot.board, status=status)
            self._stopping.wait(RESTART_SECONDS)

    def _spawn(self, index: int, slot: WorkerSlot) -> subprocess.Popen[bytes] | None:
        with self._lock:
            if self._stopping.is_set():
                return None
            # In a group of its own, Ctrl-C reaches the parent alone. -P keeps the working folder out of its imports.
            child = self._children[index] = subprocess.Popen(
                [sys.executable, "-P", "-m", "kerneljudge", "worker", "--child"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=self._environment,
                process_group=0,
            )
            assert child.stdin
            child.stdin.write(msgspec.json.encode(slot) + b"\n")
            return child
