"""The memory that the referee shares with one player.

    gate, done, output offsets | inputs, and weights on their way | heap: the player's outputs

The referee creates it, so a player can neither shrink it nor take it away.
"""

import os
from dataclasses import dataclass

import torch

from kerneljudge.judge.runtime.device_runtime import runtime_of
from kerneljudge.judge.runtime.protocol import TensorPlace
from kerneljudge.judge.runtime.tensors import view

PAGE = 2 << 20
GATE, DONE, OFFSETS = 0, 256, 512
INPUTS = PAGE
# NaN in every floating-point type.
POISON = 0xFF


@dataclass(frozen=True)
class SharedBuffer:
    memory: torch.Tensor
    heap_offset: int
    descriptor: int

    @classmethod
    def create(cls, device: str, size: int, heap_offset: int) -> "SharedBuffer":
        memory, descriptor = runtime_of(device).create_shared(size)
        return cls(memory, heap_offset, descriptor)

    @classmethod
    def open(cls, device: str, descriptor: int, size: int, heap_offset: int) -> "SharedBuffer":
        return cls(runtime_of(device).open_shared(descriptor, size), heap_offset, descriptor)

    @property
    def size(self) -> int:
        return self.memory.numel()

    @property
    def address(self) -> int:
        return self.memory.data_ptr()

    @property
    def input_bytes(self) -> int:
        return self.heap_offset - INPUTS

    def view(self, place: TensorPlace) -> torch.Tensor:
        return view(self.memory, place)

    def staging(self, dtype: torch.dtype) -> torch.Tensor:
        return self.memory[INPUTS : self.heap_offset].view(dtype)

    def close(self) -> None:
        runtime_of(self.memory.device.type).close_shared(self.memory)
        os.close(self.descriptor)

    def settle(self) -> None:
        """Wait until this process's writes can be seen by the other."""
        runtime_of(self.memory.device.type).synchronize()
