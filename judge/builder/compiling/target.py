"""What the builder needs from a platform: how CUDA sources are compiled for one of its devices."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from kerneljudge.judge.builder.compiling.steps import Step
from kerneljudge.judge.builder.toolchain import Toolchain
from kerneljudge.judge.device import Device
from kerneljudge.judge.result import Diagnostic
from kerneljudge.judge.runtime.loading.manifest import Refusal
from kerneljudge.judge.runtime.loading.request import Request
from kerneljudge.judge.text import Text


class Target(ABC):
    # Whether a request with CUDA in it gets the CUDA toolkit's headers and libraries.
    uses_toolkit: ClassVar[bool] = True

    def __init__(self, device: Device) -> None:
        self._device = device

    @abstractmethod
    def refusal(self, toolchain: Toolchain) -> Refusal | None:
        """Why a request with CUDA in it cannot be built."""

    def compiler(self, toolchain: Toolchain, request: Request, common: Sequence[str]) -> list[str]:
        """The command for a CUDA source, without its input and output. `common` has the macros and include paths."""
        raise NotImplementedError("a target that compiles CUDA sources gives their command")

    def host_compiler(self, toolchain: Toolchain, request: Request) -> list[str]:
        """What takes g++'s arguments, for the request's other sources and for linking."""
        return [str(toolchain.cxx)]

    def support(self, toolchain: Toolchain) -> Step | None:
        """Makes a library that all CUDA code needs at run time. A build has it as `SUPPORT_FILE`."""
        return None

    def own_failure(self, diagnostics: Sequence[Diagnostic]) -> Refusal | None:
        """If a compiler failed for a lack of this target's, and not for a fault in the source."""
        return None

    def notes(self, request: Request) -> list[Text]:
        return []


def target_of(device: Device) -> Target:
    target: Target = device.platform.load("target")(device)
    return target
