"""The sandboxes of one build: they share a deadline, and can be cancelled together."""

import contextlib
import errno
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from kerneljudge.judge.builder.toolchain import Toolchain
from kerneljudge.judge.files import MIB
from kerneljudge.judge.sandbox import Access, Confined, Ending, ForkServer, Limits, run_command
from kerneljudge.judge.sandbox.capacity import usable_processors
from kerneljudge.judge.sandbox.memory import compiler_memory_bytes, machine_memory_bytes

_PRODUCTS_IN_MEMORY = 8
# How often a step that waits for a core looks whether it is still wanted.
_LOOK_SECONDS = 0.1
# What a compiler takes for a file with all of torch's headers.
_USUAL_COMPILER_BYTES = 3072 * MIB

T = TypeVar("T")


def compilers_at_once() -> int:
    return max(2, min(usable_processors(), machine_memory_bytes() // _USUAL_COMPILER_BYTES))


class BuildCancelled(Exception):
    pass


@dataclass(frozen=True, kw_only=True)
class BuildLimits:
    seconds: float = 600
    # For running the file to find its builds.
    import_seconds: float = 30
    # For calling it so that Triton and the like compile. What is not done by then is compiled in the run.
    ahead_seconds: float = 120
    # Each of these is for one compiler.
    memory_bytes: int = field(default_factory=compiler_memory_bytes)
    disk_bytes: int = 2048 * MIB
    output_bytes: int = 4 * MIB
    library_bytes: int = 64 * MIB


@dataclass(frozen=True)
class Outcome:
    ending: Ending
    log: str
    # The file that was asked for, if it is there and within the limit.
    product: bytes | None

    @property
    def succeeded(self) -> bool:
        return self.ending.exit_code == 0 and self.ending.exceeded is None and self.product is not None


@dataclass
class _Tally:
    lock: threading.Lock = field(default_factory=threading.Lock)
    bytes_read: int = 0


class Runner:
    def __init__(
        self, forks: ForkServer, toolchain: Toolchain, limits: BuildLimits, cores: threading.Semaphore
    ) -> None:
        self.toolchain = toolchain
        self.limits = limits
        self._forks = forks
        self._cores = cores
        self._deadline = time.monotonic() + limits.seconds
        self._tally = _Tally()
        self._lock = threading.Lock()
        self._running: set[Confined] = set()
        self._branches: list[Runner] = []
        self._cancelled = False

    def branch(self) -> "Runner":
        """For steps that may be given up. Cancelling the branch spares this runner, but not the other way round."""
        branch = Runner(self._forks, self.toolchain, self.limits, self._cores)
        branch._deadline, branch._tally = self._deadline, self._tally
        with self._lock:
            self._stop_if_cancelled()
            self._branches.append(branch)
        return branch

    def command(self, argv: Sequence[str], files: Mapping[str, bytes], product: str) -> Outcome:
        access = Access(readable=self.toolchain.readable, environment=self.toolchain.environment)
        with self._core():
            limits = self._limits(self.limits.seconds)
            return self._finish(lambda: run_command(argv, limits=limits, access=access, files=files), product)

    def function(self, entry: str, files: Mapping[str, bytes], product: str) -> Outcome:
        access = Access(readable=self.toolchain.readable, environment=self.toolchain.environment)
        limits = self._limits(self.limits.import_seconds)
        return self._finish(lambda: self._forks.spawn(entry, limits=limits, access=access, files=files), product)

    def collect(self, entry: str, files: Mapping[str, bytes], read: Callable[[Confined], T]) -> T:
        """For a function that compiles: what `read` finds in its sandbox, however it has ended."""
        access = Access(readable=self.toolchain.readable, environment=self.toolchain.environment)
        with self._core():
            limits = self._limits(self.limits.ahead_seconds)
            with self._ended(lambda: self._forks.spawn(entry, limits=limits, access=access, files=files)) as confined:
                return read(confined)

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            for confined in self._running:
                confined.kill()
            for branch in self._branches:
                branch.cancel()

    def _limits(self, seconds: float) -> Limits:
        return Limits(
            seconds=max(0.01, min(seconds, self._deadline - time.monotonic())),
            memory_bytes=self.limits.memory_bytes,
            disk_bytes=self.limits.disk_bytes,
            output_bytes=self.limits.output_bytes,
        )

    @contextlib.contextmanager
    def _core(self) -> Iterator[None]:
        while not self._cores.acquire(timeout=_LOOK_SECONDS):
            self._stop_if_cancelled()
        try:
            yield
        finally:
            self._cores.release()

    @contextlib.contextmanager
    def _ended(self, start: Callable[[], Confined]) -> Iterator[Confined]:
        self._stop_if_cancelled()
        with start() as confined:
            try:
                with self._lock:
                    self._stop_if_cancelled()
                    self._running.add(confined)
                confined.wait()
            finally:
                with self._lock:
                    self._running.discard(confined)
            self._stop_if_cancelled()
            yield confined

    def _finish(self, start: Callable[[], Confined], product: str) -> Outcome:
        with self._ended(start) as confined:
            try:
                content = confined.read_file(product, self.limits.library_bytes)
                self._count(len(content))
            except OSError:
                content = None
            return Outcome(confined.wait() or confined.kill(), confined.output(), content)

    def _count(self, size: int) -> None:
        """Every product is held in the controller's memory until the build ends."""
        with self._tally.lock:
            self._tally.bytes_read += size
            if self._tally.bytes_read > _PRODUCTS_IN_MEMORY * self.limits.library_bytes:
                raise OSError(errno.EFBIG, "the build's files are too large")

    def _stop_if_cancelled(self) -> None:
        if self._cancelled:
            raise BuildCancelled
