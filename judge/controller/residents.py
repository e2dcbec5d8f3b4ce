"""The trusted processes that stay between jobs: a problem version's referee, and its reference's player.

Starting them, and the referee's first look at a problem, take more of a device's time than a short verdict does. No
contestant code ever runs in them. A submission's player is always new.
"""

import threading
import time
from collections.abc import Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from kerneljudge.judge.controller.spare import Player, Spare
from kerneljudge.judge.device import Device
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.protocol import KEPT_SHARE
from kerneljudge.judge.sandbox import Confined
from kerneljudge.judge.sandbox.memory import problem_memory_bytes

IDLE_SECONDS = 300.0
# No job starts in an older one, so that its sandbox's own time limit never ends a job.
LIFETIME_SECONDS = 3600.0
MOST_PROBLEMS = 4
# Each takes about a quarter of this from the machine's own memory.
HOST_BYTES_EACH = 8 << 30


@dataclass(eq=False)
class Resident:
    referee: Confined
    channel: Channel
    reference: Player | None = None
    # Those that the reference's shared buffer was sized for.
    reference_cases: tuple[Case, ...] = ()
    kept_bytes: int = 0
    started: float = field(default_factory=time.monotonic)

    @property
    def processes(self) -> list[Confined]:
        return [self.referee, *([self.reference.process] if self.reference else [])]

    @property
    def is_fit(self) -> bool:
        young = time.monotonic() - self.started < LIFETIME_SECONDS
        return young and not any(process.wait(0) for process in self.processes)

    def close(self) -> None:
        kill_together(self.processes)
        self.referee.close()
        self.channel.close()
        if self.reference:
            self.reference.close()


class Residents:
    """Those of the problems that were judged last. All leave when no job has come for a while."""

    def __init__(self, device: Device) -> None:
        self._room_bytes = KEPT_SHARE * device.memory_bytes
        self._wanted = MOST_PROBLEMS
        self.spare = Spare()
        # The oldest first. Jobs of one problem that ran side by side leave one each.
        self._kept: dict[Resident, Hashable] = {}
        self._lock = threading.RLock()
        self._timer: threading.Timer | None = None

    @property
    def processes(self) -> int:
        with self._lock:
            return self.spare.processes + sum(len(resident.processes) for resident in self._kept)

    def widen(self) -> None:
        """For one more job at a time."""
        self._wanted += 1

    def take(self, key: Hashable) -> Resident | None:
        with self._lock:
            self._stop_timer()
            resident = next((each for each in reversed(self._kept) if self._kept[each] == key), None)
            if resident:
                del self._kept[resident]
            if resident and not resident.is_fit:
                resident.close()
                return None
            return resident

    def keep(self, key: Hashable, resident: Resident | None) -> None:
        """After every job, also one that leaves nobody."""
        leaving = []
        with self._lock:
            if resident:
                self._kept[resident] = key
            most = min(self._wanted, max(1, problem_memory_bytes() // HOST_BYTES_EACH))
            while len(self._kept) > most or sum(each.kept_bytes for each in self._kept) > self._room_bytes:
                del self._kept[oldest := next(iter(self._kept))]
                leaving.append(oldest)
            if self.processes:
                self._stop_timer()
                self._timer = threading.Timer(IDLE_SECONDS, self.clear)
                self._timer.daemon = True
                self._timer.start()
        # It takes a tenth of a second, for which the other jobs on the device need not wait.
        for each in leaving:
            each.close()

    def clear(self) -> None:
        with self._lock:
            self._stop_timer()
            self.spare.take()
            kill_together(process for resident in self._kept for process in resident.processes)
            while self._kept:
                self._kept.popitem()[0].close()

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()


def kill_together(processes: Iterable[Confined]) -> None:
    """The driver takes a tenth of a second to let go of each context."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(Confined.kill, processes))
