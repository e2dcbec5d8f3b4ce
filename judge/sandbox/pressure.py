"""Ends the largest sandbox before the judge's container runs out of memory.

Sandboxes that each keep their own limit can still fill a container together. The kernel would then end the largest
too, but Kubernetes has it end the whole container, worker and all.
"""

import os
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from kerneljudge.judge.sandbox.capacity import Capacity
from kerneljudge.judge.sandbox.linux import read_proc

# What every confined process has as its oom_score_adj.
FIRST_TO_GO = b"1000"
_RESERVE_SHARE, _LEAST_RESERVE_BYTES = 0.1, 256 << 20
# How fast a core takes new pages. Beyond a few cores, the kernel's locks and the memory itself set the pace.
_BYTES_A_SECOND, _MOST_CORES = 5 << 30, 8
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Pressure:
    def __init__(self, capacity: Capacity) -> None:
        self._capacity = capacity
        self._reserve = max(_RESERVE_SHARE * capacity.memory_bytes, _LEAST_RESERVE_BYTES)
        self._free = capacity.memory_bytes

    @property
    def seconds_to_fill(self) -> float:
        """The soonest that the container could be full, from the last reading."""
        if not self._capacity.memory_cgroup:
            return float("inf")
        return self._free / (_BYTES_A_SECOND * min(self._capacity.processors, _MOST_CORES))

    def falls_on(self, held_bytes: int, processes: Container[int]) -> bool:
        """Whether memory is short, and no other sandbox holds more than the one with these processes."""
        if not self._capacity.memory_cgroup:
            return False
        self._free = self._capacity.memory_bytes - self._capacity.held_bytes()
        return self._free < self._reserve and held_bytes >= max(self._others(processes).values(), default=0)

    def _others(self, own: Container[int]) -> Counter[int]:
        """Resident bytes by session. Each sandbox is one."""
        held: Counter[int] = Counter()
        for members in Path(str(self._capacity.memory_cgroup)).rglob("cgroup.procs"):
            for pid in map(int, read_proc(str(members)).split()):
                with suppress(OSError, ValueError):
                    if pid not in own and read_proc(f"/proc/{pid}/oom_score_adj").strip() == FIRST_TO_GO:
                        _, resident, shared, *_ = map(int, read_proc(f"/proc/{pid}/statm").split())
                        held[os.getsid(pid)] += (resident - shared) * _PAGE_BYTES
        return held
