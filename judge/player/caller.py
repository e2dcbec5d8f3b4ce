"""A player's side of the clock. Each platform has its own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import torch

from kerneljudge.judge.player.outputs import Leftovers
from kerneljudge.judge.runtime.buffer import SharedBuffer
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.protocol import Call, TensorPlace


class Caller(ABC):
    def __init__(self, buffer: SharedBuffer, referee: Channel) -> None:
        self._buffer = buffer
        self._referee = referee
        self._leftovers = Leftovers()

    @staticmethod
    def prepare() -> None:
        """Before the shared buffer is there, while the referee is busy anyway."""
        return

    def allocating(self) -> AbstractContextManager[None]:
        """Around all code of the model."""
        return nullcontext()

    def inputs(self, places: Sequence[TensorPlace]) -> list[torch.Tensor]:
        """The storages of the next call's arguments. They get their values only inside `perform`."""
        return [self._buffer.view(place) for place in places]

    @abstractmethod
    def perform(self, call: Call, forward: Callable[[], object]) -> None:
        """Make one call in step with the referee's clock, and tell the referee where its outputs are."""
