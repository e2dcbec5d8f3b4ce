"""What NVML says of a GPU while the judge has nothing on it."""

import time
from contextlib import suppress
from dataclasses import dataclass

import pynvml

from kerneljudge.judge.text import Text, say

# Reaching the power cap is what a busy GPU normally does, so it is not among these.
SLOWDOWNS = {
    pynvml.nvmlClocksEventReasonHwSlowdown: "hw_slowdown",
    pynvml.nvmlClocksEventReasonHwThermalSlowdown: "hw_thermal_slowdown",
    pynvml.nvmlClocksEventReasonHwPowerBrakeSlowdown: "hw_power_brake_slowdown",
    pynvml.nvmlClocksEventReasonSwThermalSlowdown: "sw_thermal_slowdown",
}
# The driver may list a process of the last job for a moment after it has gone.
SETTLING_SECONDS = 3.0


@dataclass(frozen=True, kw_only=True)
class Reading:
    processes: tuple[int, ...] = ()
    clock_events: int = 0

    def complaint(self) -> Text | None:
        if self.processes:
            return say(
                "Another program is using this GPU (process $pids). End it, or set KERNELJUDGE_SHARED_GPU=true "
                "if times need not be exact.",
                pids=", ".join(map(str, self.processes)),
            )
        if reasons := [name for bit, name in SLOWDOWNS.items() if self.clock_events & bit]:
            return say("This GPU is throttled: $reasons.", reasons=", ".join(reasons))
        return None


class Gpu:
    def __init__(self, uuid: str) -> None:
        pynvml.nvmlInit()
        self._uuid = uuid

    def complaint(self) -> Text | None:
        deadline = time.monotonic() + SETTLING_SECONDS
        try:
            while (reading := self.read()).processes and time.monotonic() < deadline:
                time.sleep(0.02)
        except pynvml.NVMLError as error:
            return say("The driver does not answer for this GPU: $error.", error=error)
        return reading.complaint()

    def read(self) -> Reading:
        part = card = pynvml.nvmlDeviceGetHandleByUUID(self._uuid)
        if self._uuid.startswith("MIG-"):
            card = pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(part)
        processes, clock_events = [], 0
        with _if_told():
            processes = pynvml.nvmlDeviceGetComputeRunningProcesses(part)
        with _if_told():
            clock_events = pynvml.nvmlDeviceGetCurrentClocksEventReasons(card)
        return Reading(processes=tuple(process.pid for process in processes), clock_events=clock_events)


def _if_told() -> suppress:
    """Virtual GPUs and some containers withhold a reading. The self-test and the control kernel still watch those."""
    return suppress(pynvml.NVMLError_NotSupported, pynvml.NVMLError_NoPermission)
