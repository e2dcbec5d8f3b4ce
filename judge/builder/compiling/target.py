"""What the builder needs from a platform: how CUDA sources are compiled for one of its devices."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from kerneljudge.judge.builder.toolchain import Toolchain
from kerneljudge.judge.device import Device
from kerneljudge.judge.runtime.loading.manifest import Refusal
from kerneljudge.judge.runtime.loading.request import Request
from kerneljudge.judge.text import Text


class Target(ABC):
    def __init__(self, device: Device) -> None:
        self._device = device

    @abstractmethod
    def refusal(self, toolchain: Toolchain) -> Refusal | None:
        """Why a request with CUDA in it cannot be built."""

    def compiler(self, toolchain: Toolchain, request: Request, common: Sequence[str]) -> list[str]:
        """The command for a CUDA source, without its input and output. `common` has the macros and include paths."""
        raise NotImplementedError("a target that compiles CUDA sources gives their command")

    def notes(self, request: Request) -> list[Text]:
        return []


def target_of(device: Device) -> Target:
    target: Target = device.platform.load("target")(device)
    return target
