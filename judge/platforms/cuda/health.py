"""What NVML says of a GPU while the judge has nothing on it."""

import time
from dataclasses import dataclass
from pathlib import Path

import pynvml

from kerneljudge.judge.files import MIB
from kerneljudge.judge.platforms.cuda.devices import if_told
from kerneljudge.judge.text import Text, say

# Reaching the power cap is what a busy GPU normally does, and a mere change of clock can set the bare HwSlowdown bit.
SLOWDOWNS = {
    pynvml.nvmlClocksEventReasonHwThermalSlowdown: "hw_thermal_slowdown",
    pynvml.nvmlClocksEventReasonHwPowerBrakeSlowdown: "hw_power_brake_slowdown",
    pynvml.nvmlClocksEventReasonSwThermalSlowdown: "sw_thermal_slowdown",
}
# The driver may list a process of the last job for a moment after it has gone.
SETTLING_SECONDS = 3.0
# More than an idle GPU or MIG slice reports, and less than a program's CUDA context on a card of today.
IDLE_BYTES = 128 * MIB
# What the driver holds for a process beyond the memory that it lists for it.
UNLISTED_BYTES = 16 * MIB
# The kernel gives the machine's first pid namespace this fixed number.
_HOSTS_PID_NAMESPACE = 0xEFFFFFFC


@dataclass(frozen=True, kw_only=True)
class Reading:
    processes: tuple[int, ...] = ()
    clock_events: int = 0
    # Memory in use, where the process that holds it may be one that NVML does not list.
    unexplained_bytes: int = 0

    @property
    def is_occupied(self) -> bool:
        return bool(self.processes) or self.unexplained_bytes > IDLE_BYTES

    def complaint(self) -> Text | None:
        if self.processes:
            return say(
                "Another program is using this GPU (process $pids). End it, or set KERNELJUDGE_SHARED_GPU=true "
                "if times need not be exact.",
                pids=", ".join(map(str, self.processes)),
            )
        if self.is_occupied:
            return say(
                "Another program is using this GPU: it holds $size MiB, from outside this container. End it, or set "
                "KERNELJUDGE_SHARED_GPU=true if times need not be exact.",
                size=self.unexplained_bytes // MIB,
            )
        if reasons := [name for bit, name in SLOWDOWNS.items() if self.clock_events & bit]:
            return say("This GPU is throttled: $reasons.", reasons=", ".join(reasons))
        return None


class Gpu:
    def __init__(self, uuid: str, own_processes: int = 0) -> None:
        self._own_processes = own_processes
        self._uuid = uuid

    def complaint(self) -> Text | None:
        deadline = time.monotonic() + SETTLING_SECONDS / (3 if self._own_processes else 1)
        try:
            while (reading := self.read()).is_occupied and time.monotonic() < deadline:
                time.sleep(0.02)
        except pynvml.NVMLError as error:
            return say("The driver does not answer for this GPU: $error.", error=error)
        return reading.complaint()

    def read(self) -> Reading:
        pynvml.nvmlInit()
        part = card = pynvml.nvmlDeviceGetHandleByUUID(self._uuid)
        if self._uuid.startswith("MIG-"):
            card = pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(part)
        processes, clock_events, unexplained_bytes = [], 0, 0
        with if_told():
            processes = pynvml.nvmlDeviceGetComputeRunningProcesses(part)
            # NVML lists only the processes of our own pid namespace. It counts the memory of all.
            if _in_own_pid_namespace() and not _shows_a_desktop(card):
                unexplained_bytes = pynvml.nvmlDeviceGetMemoryInfo(part, pynvml.nvmlMemory_v2).used
        with if_told():
            clock_events = pynvml.nvmlDeviceGetCurrentClocksEventReasons(card)
        if len(processes) == self._own_processes:
            listed_bytes = sum((process.usedGpuMemory or 0) + UNLISTED_BYTES for process in processes)
            processes, unexplained_bytes = [], max(unexplained_bytes - listed_bytes, 0)
        pids = tuple(process.pid for process in processes)
        return Reading(processes=pids, clock_events=clock_events, unexplained_bytes=unexplained_bytes)


def _in_own_pid_namespace() -> bool:
    return Path("/proc/self/ns/pid").stat().st_ino != _HOSTS_PID_NAMESPACE


def _shows_a_desktop(card: object) -> bool:
    """A desktop holds memory too. On such a card, only the control kernel notices a program that is not listed."""
    with if_told():
        return bool(pynvml.nvmlDeviceGetDisplayActive(card))
    return False
