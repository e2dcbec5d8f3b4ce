"""What `forward` returned, on its way to the referee."""

from collections.abc import Sequence

import torch

from kerneljudge.judge.runtime.buffer import POISON
from kerneljudge.judge.runtime.protocol import MAX_OUTPUTS
from kerneljudge.judge.runtime.tensors import output_tensors


def plain_outputs(value: object) -> list[torch.Tensor]:
    """A subclass is read as the memory that it has, so a lazy tensor computes nothing later."""
    with torch._C.DisableTorchFunctionSubclass():
        outputs = output_tensors(value)[:MAX_OUTPUTS]
        return [output.as_subclass(torch.Tensor).detach().resolve_conj().resolve_neg() for output in outputs]


class Leftovers:
    """The last call's outputs. The allocator hands their memory to the next call, where stale values could pass for
    elements that a kernel never wrote. A buffer that the model still holds is its own, and is left alone."""

    def __init__(self) -> None:
        self._storages: list[torch.UntypedStorage] = []

    def keep(self, outputs: Sequence[torch.Tensor]) -> None:
        self._storages = [output.untyped_storage() for output in outputs]

    def poison(self) -> None:
        for storage in self._storages:
            if storage.resizable() and torch._C._storage_Use_Count(storage._cdata) == 1:
                torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage).fill_(POISON)
        self._storages = []
