"""Looks at what a sandbox uses, often and cheaply."""

import os
import time

from kerneljudge.judge.sandbox import usage
from kerneljudge.judge.sandbox.cgroup import Cgroup
from kerneljudge.judge.sandbox.model import Limit
from kerneljudge.judge.sandbox.pressure import Pressure
from kerneljudge.judge.sandbox.processes import Family, ProcReader
from kerneljudge.judge.sandbox.protocol import SandboxPlan

_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 0.05, 0.25
# When the container's memory is nearly full.
_URGENT_INTERVAL = 0.005
_SHARE_OF_A_CORE = 0.01
# Reading the mappings of a process that has torch loaded takes a millisecond, and holds up its page faults.
_MAPPINGS_INTERVAL = 1.0
# A process hides descriptors for a moment when it exits, or passes one on. One that keeps on could hold any amount.
_MOST_BLIND_LOOKS = 10


class Watchdog:
    def __init__(self, plan: SandboxPlan, descriptors: list[int], cgroup: Cgroup | None) -> None:
        self.interval = _SHORTEST_INTERVAL
        self.spared_bytes: int | None = None
        self._pressure = Pressure(plan.capacity)
        self._limits = plan.limits
        self._folders = plan.folders
        self._cgroup = cgroup
        self._given = {usage.identity(os.fstat(descriptor)) for descriptor in descriptors}
        self._disk_device = plan.folders.scratch.stat().st_dev
        self._disk_is_memory = usage.is_in_memory(self._disk_device)
        self._proc = ProcReader()
        self._threads: dict[int, list[int]] = {}
        self._mapped: usage.Files = {}
        self._mappings_due = time.monotonic() + _MAPPINGS_INTERVAL
        self._blind_looks: dict[int, int] = {}

    def look(self, family: Family) -> Limit | None:
        started = time.process_time()
        exceeded = (self._cgroup and self._cgroup.exceeded()) or self._measure(family)
        cost = time.process_time() - started
        cheap = min(max(cost / _SHARE_OF_A_CORE, _SHORTEST_INTERVAL), _LONGEST_INTERVAL)
        self.interval = min(cheap, max(self._pressure.seconds_to_fill, _URGENT_INTERVAL))
        return exceeded

    def _measure(self, family: Family) -> Limit | None:
        limits, threads = self._limits, family.threads(self._proc)
        if threads != self._threads:
            self._threads = threads
            self._proc.forget()
        if len(threads) > limits.processes or sum(map(len, threads.values())) > limits.threads:
            return Limit.PROCESSES
        try:
            named = usage.files_under(self._folders.scratch, self._folders.shared_memory)
        except usage.UncountableError:
            return Limit.DISK
        processes = [process for pid, own in threads.items() if (process := usage.Process.find(pid, own))]
        files = self._open_files(processes) | named
        if max(self._blind_looks.values(), default=0) > _MOST_BLIND_LOOKS:
            return Limit.MEMORY
        # The quick figure counts a shared page once for each process, so it can only clear a sandbox.
        resident = sum(process.resident_bytes for process in processes)
        suspected = self._compare(self._mapped | files, resident)
        held = self._memory(self._mapped | files, resident)
        if self._pressure.falls_on(held, threads):
            self.spared_bytes = min(held, limits.memory_bytes)
            return Limit.MEMORY
        if not suspected and time.monotonic() < self._mappings_due:
            return None
        self._mappings_due = time.monotonic() + _MAPPINGS_INTERVAL
        self._mapped = usage.unnamed_mapped_files(processes)
        return self._compare(self._mapped | files, usage.proportional_bytes(processes)) if suspected else None

    def _compare(self, files: usage.Files, process_bytes: int) -> Limit | None:
        if self._disk(files) > self._limits.disk_bytes:
            return Limit.DISK
        return Limit.MEMORY if self._memory(files, process_bytes) > self._limits.memory_bytes else None

    def _disk(self, files: usage.Files) -> int:
        return sum(size for key, size in files.items() if key.device == self._disk_device and key not in self._given)

    def _memory(self, files: usage.Files, process_bytes: int) -> int:
        own = sum(size for key, size in files.items() if key not in self._given)
        return process_bytes + own - (0 if self._disk_is_memory else self._disk(files))

    def _open_files(self, processes: list[usage.Process]) -> usage.Files:
        files: usage.Files = {}
        blind_looks = {}
        for process in processes:
            try:
                files |= process.open_files(self._given)
            except usage.UncountableError:
                blind_looks[process.pid] = self._blind_looks.get(process.pid, 0) + 1
        self._blind_looks = blind_looks
        return files
