"""The processor runs no CUDA code."""

from kerneljudge.judge.builder.compiling.target import Target
from kerneljudge.judge.builder.toolchain import Toolchain
from kerneljudge.judge.runtime.loading.errors import NO_GPU
from kerneljudge.judge.runtime.loading.manifest import Refusal


class CpuTarget(Target):
    def refusal(self, toolchain: Toolchain) -> Refusal:
        return NO_GPU
