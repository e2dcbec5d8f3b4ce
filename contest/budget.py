"""Work on users' input whose cost cannot be told from its size, done in a child process with limits.

Markdown, TeX, TOML, Python and the highlighter's patterns all have inputs that take minutes or gigabytes. A thread
cannot be stopped, and it slows every other request while it holds the GIL. A process can be stopped.

The child runs only our own functions and none of the users' code, so it needs no sandbox.
"""

import importlib
import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import IO, Any, TypeVar, cast

from kerneljudge.contest.errors import TooMany
from kerneljudge.judge.text import say

MEMORY_BYTES = 512 << 20
RETRY_SECONDS = 5

Value = TypeVar("Value")


class OverBudget(Exception):
    """The input needs more processor time or memory than it may have."""


class Busy(TooMany):
    """The work was not tried: the request had no time left to wait for its turn."""

    def __init__(self) -> None:
        super().__init__(say("The server is busy with other people's files. Try again in a moment."), RETRY_SECONDS)


@dataclass
class Allowance:
    """What one request has left, so that a page of thirty files does not get thirty times the budget."""

    # Waiting for child processes. A call that has begun may end later, by its own limit.
    seconds: float = 3
    # Of source code on the page.
    lines: int = 20_000


_allowance = ContextVar[Allowance]("allowance")


def allowance() -> Allowance:
    """Outside a request, each call has its own."""
    return _allowance.get(Allowance())


@contextmanager
def allowing(granted: Allowance) -> Iterator[None]:
    token = _allowance.set(granted)
    try:
        yield
    finally:
        _allowance.reset(token)


class LimitedProcess:
    """A child that makes one call at a time. Each kind of work has its own, so that a flood of one delays no other.

    It starts at the first call, and again after a call that went over budget. It ends when the server does.
    """

    def __init__(self, *, seconds: float, memory_bytes: int = MEMORY_BYTES) -> None:
        self.seconds, self.memory_bytes = seconds, memory_bytes
        self._turn = threading.RLock()
        self._child: _Child | None = None

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keeps other threads' calls out. The wait and the turn are charged to the request. Raises `Busy`."""
        left, start = allowance(), time.monotonic()
        seconds = left.seconds
        try:
            if seconds <= 0 or not self._turn.acquire(timeout=seconds):
                raise Busy
            try:
                yield
            finally:
                self._turn.release()
        finally:
            left.seconds = seconds - (time.monotonic() - start)

    def call(self, function: Callable[..., Value], *arguments: object) -> Value:
        """Returns or raises what the function does, or raises `OverBudget` or `Busy`. All of it must pickle."""
        with self.turn():
            if self._child is None or self._child.process.poll() is not None:
                self._child = _Child(function.__module__, self.seconds, self.memory_bytes)
            # Taken out meanwhile, so that a child which is left halfway through a call is never used again.
            child, self._child = self._child, None
            value, error = child.call(function, arguments)
            self._child = child
        if error:
            raise error
        return cast(Value, value)


class _Child:
    def __init__(self, module: str, seconds: float, memory_bytes: int) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, module, str(seconds), str(memory_bytes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            # Ctrl-C is for the server, which still finishes its requests.
            start_new_session=True,
        )
        self._calls, self._replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        weakref.finalize(self, _stop, self.process)

    def call(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> tuple[Any, Exception | None]:
        try:
            _send(self._calls, (function, arguments))
            return cast(tuple[Any, Exception | None], pickle.load(self._replies))
        except (EOFError, BrokenPipeError, pickle.UnpicklingError) as error:
            # Native code aborts or crashes where Python raises MemoryError or RecursionError.
            if (status := self.process.wait()) in (-signal.SIGPROF, -signal.SIGABRT, -signal.SIGSEGV):
                raise OverBudget from None
            raise ChildProcessError(f"The process for {function.__name__} ended with status {status}.") from error


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _lower_limit(kind: int, value: int) -> None:
    hard = resource.getrlimit(kind)[1]
    resource.setrlimit(kind, (value if hard == resource.RLIM_INFINITY else min(value, hard), hard))


def _answer_calls(module: str, seconds: float, memory_bytes: int) -> None:
    importlib.import_module(module)
    calls, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    _lower_limit(resource.RLIMIT_CORE, 0)
    _lower_limit(resource.RLIMIT_AS, memory_bytes)
    while True:
        # Processor time, so that a loaded machine refuses nothing more. The signal ends the process wherever it is.
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            _send(replies, _answer(*pickle.load(calls)))
        except (MemoryError, RecursionError):
            signal.raise_signal(signal.SIGPROF)
        except (EOFError, BrokenPipeError):
            return


def _answer(function: Callable[..., Any], arguments: tuple[object, ...]) -> tuple[Any, Exception | None]:
    try:
        return function(*arguments), None
    except (MemoryError, RecursionError):
        raise
    except Exception as error:
        return None, error


if __name__ == "__main__":
    _answer_calls(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
