"""The machine's own processor: a real board for C++ and PyTorch."""

import platform
import re
from pathlib import Path

from kerneljudge.judge.device import ClockNoise, Device, DeviceKind, Parts, Platform
from kerneljudge.judge.sandbox.memory import machine_memory_bytes

# glibc holds on to the slivers around a freed aligned tensor, so the next takes new pages, whose faults are timed.
REUSED_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0"}


def cpu_device() -> Device:
    model = re.search(r"^model name\s*:\s*(.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    name = model[1] if model else platform.machine()
    return Device(kind=DeviceKind.CPU, name=name, memory_bytes=machine_memory_bytes())


class CpuPlatform(Platform):
    name = "cpu"
    kind = DeviceKind.CPU
    is_gpu = False
    noise = ClockNoise(shortest_us=1000.0)
    self_test_us = (5000,)
    environment = REUSED_PAGES
    parts = Parts(
        runtime=f"{__name__}.runtime:CpuRuntime",
        schedule=f"{__name__}.schedule:CpuSchedule",
        caller=f"{__name__}.caller:CpuCaller",
        target=f"{__name__}.target:CpuTarget",
        imitation=f"{__name__}.runtime:imitate_cpu",
        tracer=f"{__name__}.tracer:CpuTracer",
        profiler=f"{__name__}.profiler:CpuProfiler",
    )

    def find_devices(self) -> list[Device]:
        return [cpu_device()]


PLATFORM = CpuPlatform()
