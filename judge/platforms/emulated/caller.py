"""A call on the emulator. Its inputs are copies, so that each has an end that the library knows."""

from collections.abc import Callable, Sequence

import torch

from kerneljudge.judge.platforms.cpu.caller import CpuCaller
from kerneljudge.judge.runtime.protocol import Call, TensorPlace


class EmulatedCaller(CpuCaller):
    _copies: Sequence[tuple[torch.Tensor, torch.Tensor]] = ()

    def inputs(self, places: Sequence[TensorPlace]) -> list[torch.Tensor]:
        self._copies = [(shared, torch.empty_like(shared)) for shared in super().inputs(places)]
        return [own for _, own in self._copies]

    def perform(self, call: Call, forward: Callable[[], object]) -> None:
        def on_copies() -> object:
            for shared, own in self._copies:
                own.copy_(shared)
            answer = forward()
            for shared, own in self._copies:
                shared.copy_(own)
            return answer

        super().perform(call, on_copies)
