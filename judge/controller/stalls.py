"""Notices a job that only waits for its device.

Such a job gains nothing from company and slows every neighbour. It mostly fails in the end, and would then be repeated.
A first call may also be long because it compiles, and that job should keep its company. So the sign is that the match's
processes leave the processor idle: an untimed player sleeps while it waits for the GPU.
"""

from collections import deque
from collections.abc import Iterable

from kerneljudge.judge.sandbox import Confined

LOOK_SECONDS = 0.5
STALLED_SECONDS = 2.0
# Of one core.
IDLE_SHARE = 0.05


class StallWatch:
    def __init__(self, processes: Iterable[Confined]) -> None:
        self._processes = list(processes)
        self._used: deque[float] = deque(maxlen=round(STALLED_SECONDS / LOOK_SECONDS) + 1)

    def look(self) -> bool:
        """Once in `LOOK_SECONDS`. Whether they have stalled."""
        self._used.append(sum(process.processor_seconds() for process in self._processes))
        return len(self._used) == self._used.maxlen and max(self._used) - min(self._used) < IDLE_SHARE * STALLED_SECONDS
