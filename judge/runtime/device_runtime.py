"""What a confined process needs from its platform."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache

import torch

from kerneljudge.judge.device import Device, platform_named
from kerneljudge.judge.text import Text


class DeviceRuntime(ABC):
    def obstacle(self) -> Text | None:
        """Why the judge cannot use the device. Asking starts the driver, but makes no context."""
        return None

    def warm_up(self, device: Device) -> None:
        """Start, in the background, what the referee will need later."""
        return

    @abstractmethod
    def start(self) -> None:
        """Once, before the first tensor is made."""

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """For a result's `environment`."""

    @abstractmethod
    def admit_submission(self) -> None:
        """Just before contestant code is imported."""

    @abstractmethod
    def synchronize(self) -> None: ...

    def sleep_in_waits(self) -> None:
        """From now on a wait for the device leaves the processor idle. It then ends some microseconds later."""
        return

    @abstractmethod
    def create_shared(self, size: int) -> tuple[torch.Tensor, int]:
        """Device memory as a byte tensor, and a descriptor with which another process can map it."""

    @abstractmethod
    def open_shared(self, descriptor: int, size: int) -> torch.Tensor: ...

    def close_shared(self, memory: torch.Tensor) -> None:
        """Nothing may use the tensor after this."""
        return

    def is_idle(self) -> bool:
        """Whether all work that this process has queued is done, and went well."""
        return True

    def failed_allocations(self) -> int:
        """How often torch has found no memory in this process."""
        return 0

    def trim(self) -> None:
        """Gives freed memory back, before the process waits for another job."""
        return

    @abstractmethod
    def peak_memory(self) -> AbstractContextManager[list[int]]:
        """The list's one item becomes the most bytes that torch had allocated inside, or 0 if it does not count."""

    @abstractmethod
    def rough_time_us(self, work: Callable[[], object]) -> float:
        """Good for the order of magnitude only. Scores come from the referee's clock."""

    def error_figures(
        self, got: torch.Tensor, reference: torch.Tensor, truth: torch.Tensor, scale: float, rtol: float
    ) -> list[float] | None:
        """Those of `Bound._figures` for flat tensors, where the device has a quicker way to them than torch."""
        return None

    @abstractmethod
    def spin(self, x: torch.Tensor, microseconds: int) -> torch.Tensor:
        """For the self-test: negates one value, and takes that long."""


@cache
def runtime_of(platform: str) -> DeviceRuntime:
    runtime: DeviceRuntime = platform_named(platform).load("runtime")()
    return runtime


def prepare_board(device: Device) -> None:
    runtime_of(device.platform.name).admit_submission()


def imitate_board(device: Device) -> AbstractContextManager[None]:
    imitation: AbstractContextManager[None] = device.platform.load("imitation")(device)
    return imitation
