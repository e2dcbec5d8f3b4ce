"""The controller's hold on a running sandbox."""

import os
import select
import signal
import socket
import threading
from contextlib import suppress
from dataclasses import replace
from typing import Self

from kerneljudge.judge.sandbox.model import Ending, Limit
from kerneljudge.judge.sandbox.output import Excerpt
from kerneljudge.judge.sandbox.pause import Pauser
from kerneljudge.judge.sandbox.processes import Family
from kerneljudge.judge.sandbox.protocol import SandboxPlan, receive

# All that a pipe holds, with pages of any size.
_PIPE_BYTES = 1 << 20


class Confined:
    """Leaving its `with` block kills all that runs in the sandbox, and removes the scratch folder."""

    def __init__(self, plan: SandboxPlan, family: Family, supervisor: socket.socket, output: int) -> None:
        self.scratch = plan.folders.scratch
        self.pid = family.main
        self._plan = plan
        self._family = family
        self._supervisor = supervisor
        self._pauser = Pauser(family)
        self._pausing = threading.Lock()
        self._pipe: int | None = output
        self._printed, self._untaken = Excerpt(), Excerpt()
        self._lock = threading.RLock()
        self._ending = Ending(signal=signal.SIGKILL)
        self._ended = threading.Event()
        os.set_blocking(output, False)
        threading.Thread(target=self._follow, args=(output,), name="sandbox", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.kill()
        with self._pausing:
            self._pauser.close()
        with self._lock, self._supervisor:
            self._plan.folders.remove()

    def pause(self) -> None:
        """Returns once every thread of every process has stopped. Nothing inside can undo it."""
        with self._pausing:
            if not self._ended.is_set():
                self._pauser.pause()

    def resume(self) -> None:
        if not self._ended.is_set():
            self._family.signal(signal.SIGCONT)

    def wait(self, timeout: float | None = None) -> Ending | None:
        return self._ending if self._ended.wait(timeout) else None

    def kill(self) -> Ending:
        """Returns once nothing in the sandbox is alive. Any thread may call it, at any time."""
        self._ask_to_stop()
        self._ended.wait()
        return self._ending

    def processor_seconds(self) -> float:
        """What the processes that are alive have used so far."""
        return 0.0 if self._ended.is_set() else self._family.processor_seconds()

    def output(self) -> str:
        """Standard output and error so far. Of a long one, the start and the end."""
        with self._lock:
            self._drain()
            return str(self._printed)

    def take_output(self) -> str:
        """The same, since the last take."""
        with self._lock:
            self._drain()
            taken, self._untaken = self._untaken, Excerpt()
            return str(taken)

    def read_file(self, name: str, limit: int) -> bytes:
        """Raises OSError unless it is a regular file in the scratch folder, behind no link and within `limit`."""
        return self._plan.folders.read(name, limit)

    def write_file(self, name: str, content: bytes) -> None:
        self._plan.folders.write(name, content)

    @property
    def _flooded(self) -> bool:
        return self._printed.total_bytes > self._plan.limits.output_bytes

    def _ask_to_stop(self) -> None:
        with self._lock, suppress(OSError):
            self._supervisor.send(b"\0", socket.MSG_DONTWAIT)

    def _drain(self) -> bool:
        """Returns whether more may come."""
        with self._lock:
            if self._pipe is None:
                return False
            try:
                chunk = os.read(self._pipe, _PIPE_BYTES)
            except BlockingIOError:
                return True
            self._printed.add(chunk)
            self._untaken.add(chunk)
            return bool(chunk)

    def _follow(self, pipe: int) -> None:
        events = select.poll()
        events.register(pipe, select.POLLIN)
        events.register(self._supervisor, select.POLLIN)
        try:
            while self._supervisor.fileno() not in dict(events.poll()):
                if not self._drain() or self._flooded:
                    events.unregister(pipe)
                if self._flooded:
                    self._ask_to_stop()
            self._ending, _ = receive(self._supervisor, Ending)
        except ConnectionError:
            # The supervisor was killed, so its last duty falls to us.
            self._family.signal(signal.SIGKILL)
        finally:
            with self._lock:
                self._drain()
                os.close(pipe)
                self._pipe = None
            if self._flooded:
                self._ending = replace(self._ending, exceeded=Limit.OUTPUT)
            self._ended.set()
