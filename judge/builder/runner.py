"""The sandboxes of one build: they share a deadline, and can be cancelled together."""

import errno
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from kerneljudge.judge.builder.toolchain import Toolchain
from kerneljudge.judge.files import MIB
from kerneljudge.judge.sandbox import Access, Confined, Ending, ForkServer, Limits, run_command

_PRODUCTS_IN_MEMORY = 8
# How often a step that waits for a core looks whether it is still wanted.
_LOOK_SECONDS = 0.1


def compilers_at_once() -> int:
    return max(2, len(os.sched_getaffinity(0)))


class BuildCancelled(Exception):
    pass


@dataclass(frozen=True, kw_only=True)
class BuildLimits:
    seconds: float = 600
    # For running the file to find its builds.
    import_seconds: float = 30
    # Each of these is for one compiler.
    memory_bytes: int = 8192 * MIB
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
        while not self._cores.acquire(timeout=_LOOK_SECONDS):
            self._stop_if_cancelled()
        try:
            limits = self._limits(self.limits.seconds)
            return self._finish(lambda: run_command(argv, limits=limits, access=access, files=files), product)
        finally:
            self._cores.release()

    def function(self, entry: str, files: Mapping[str, bytes], product: str) -> Outcome:
        access = Access(readable=self.toolchain.readable, environment=self.toolchain.environment)
        limits = self._limits(self.limits.import_seconds)
        return self._finish(lambda: self._forks.spawn(entry, limits=limits, access=access, files=files), product)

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

    def _finish(self, start: Callable[[], Confined], product: str) -> Outcome:
        self._stop_if_cancelled()
        with start() as confined:
            try:
                with self._lock:
                    self._stop_if_cancelled()
                    self._running.add(confined)
                ending = confined.wait() or confined.kill()
            finally:
                with self._lock:
                    self._running.discard(confined)
            self._stop_if_cancelled()
            try:
                content = confined.read_file(product, self.limits.library_bytes)
                self._count(len(content))
            except OSError:
                content = None
            return Outcome(ending, confined.output(), content)

    def _count(self, size: int) -> None:
        """Every product is held in the controller's memory until the build ends."""
        with self._tally.lock:
            self._tally.bytes_read += size
            if self._tally.bytes_read > _PRODUCTS_IN_MEMORY * self.limits.library_bytes:
                raise OSError(errno.EFBIG, "the build's files are too large")

    def _stop_if_cancelled(self) -> None:
        if self._cancelled:
            raise BuildCancelled
