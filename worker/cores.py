"""Keeps compilers out of the `cpu` board's times, where both are on one machine."""

import fcntl
import os
import random
import threading
from dataclasses import dataclass
from pathlib import Path

FEWEST_CORES_TO_DIVIDE = 4
MOST_TIMED_CORES = 8
# A longer build goes on beside the other workers. It may disturb their times, but it cannot stop them for minutes.
LONGEST_BUILD_TURN_SECONDS = 30.0


@dataclass(frozen=True)
class Division:
    timed: frozenset[int]
    others: frozenset[int]


def physical_cores() -> list[frozenset[int]]:
    """The processors that we may use, with those that share one core together."""
    cores: dict[str, set[int]] = {}
    for processor in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{processor}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(processor), set()).add(processor)
    return [frozenset(core) for core in cores.values()]


def divide(cores: list[frozenset[int]]) -> Division | None:
    """None where there are too few: the workers then take turns."""
    if len(cores) < FEWEST_CORES_TO_DIVIDE:
        return None
    timed = min(len(cores) // 2, MOST_TIMED_CORES)
    return Division(timed=frozenset().union(*cores[-timed:]), others=frozenset().union(*cores[:-timed]))


def some_processors(count: int) -> frozenset[int]:
    """Drawn by lot, so that the pods of one node do not all settle on the same ones."""
    allowed = sorted(os.sched_getaffinity(0))
    return frozenset(random.sample(allowed, min(count, len(allowed))))


class Turns:
    """A lock between processes. It waits in the kernel: one that polls would lose every turn to a busy neighbour."""

    def __init__(self, path: Path, longest_seconds: float | None = None) -> None:
        self._file = path.open("a")
        self._longest_seconds = longest_seconds

    def __enter__(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._expiry = threading.Timer(self._longest_seconds or threading.TIMEOUT_MAX, self._unlock)
        self._expiry.daemon = True
        self._expiry.start()

    def __exit__(self, *_error: object) -> None:
        self._expiry.cancel()
        self._expiry.join()
        self._unlock()

    def _unlock(self) -> None:
        fcntl.flock(self._file, fcntl.LOCK_UN)
