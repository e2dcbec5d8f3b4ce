"""CUDA and Triton on the processor, for a verdict with no GPU. docs/emulator.md says how it works."""

import re
from collections.abc import Mapping
from dataclasses import replace

from kerneljudge.judge.device import Device, DeviceKind, Platform
from kerneljudge.judge.languages.cuda import is_cuda
from kerneljudge.judge.platforms.cpu import CpuPlatform, cpu_device

_KERNEL = re.compile(rb"\b__global__\b|^[ \t]*(import (\w[\w. ]{0,99}, ?){0,9}|from )triton\b", re.MULTILINE)


class EmulatedPlatform(Platform):
    name = "emulated"
    kind = DeviceKind.CPU
    is_gpu = False
    on_request = True
    emulates = True
    noise = CpuPlatform.noise
    self_test_us = ()
    parts = replace(
        CpuPlatform.parts,
        runtime=f"{__name__}.runtime:EmulatedRuntime",
        schedule=f"{__name__}.schedule:EmulatedSchedule",
        caller=f"{__name__}.caller:EmulatedCaller",
        target=f"{__name__}.target:EmulatedTarget",
        imitation=f"{__name__}.runtime:imitate_emulated",
        profiler=f"{__name__}.profiler:EmulatedProfiler",
    )

    def find_devices(self) -> list[Device]:
        return [replace(cpu_device(), name="Emulated GPU", capability=(9, 0), platform_name=self.name)]


def has_gpu_kernels(files: Mapping[str, bytes]) -> bool:
    """Whether a submission is one for the emulator, where there is no GPU and no board was named."""
    return any(is_cuda(name) or _KERNEL.search(content) for name, content in files.items())


PLATFORM = EmulatedPlatform()
