"""A player's side of the `cpu` clock."""

import contextlib
import ctypes
from collections.abc import Callable, Iterator

from kerneljudge.judge.player.caller import Caller
from kerneljudge.judge.player.outputs import plain_outputs
from kerneljudge.judge.runtime.buffer import POISON, SharedBuffer
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.protocol import Call, Outputs, Ready
from kerneljudge.judge.runtime.tensors import densify, pack, packed_bytes

M_PERTURB = -6


class CpuCaller(Caller):
    def __init__(self, buffer: SharedBuffer, referee: Channel) -> None:
        super().__init__(buffer, referee)
        self._called = False

    def perform(self, call: Call, forward: Callable[[], object]) -> None:
        self._leftovers.poison()
        self._referee.send(Ready())
        self._referee.receive()
        # The first call has no leftovers to poison, and is never timed.
        with contextlib.nullcontext() if self._called else _poisoning_new_memory():
            outputs = [densify(output) for output in plain_outputs(forward())]
        self._called = True
        places = pack(outputs, self._buffer.heap_offset)
        # Outputs that do not fit have the wrong shape, which the referee says.
        if packed_bytes(outputs) <= self._buffer.size - self._buffer.heap_offset:
            for place, output in zip(places, outputs, strict=True):
                self._buffer.view(place).copy_(output)
        self._referee.send(Outputs(places))
        self._leftovers.keep(outputs)


@contextlib.contextmanager
def _poisoning_new_memory() -> Iterator[None]:
    libc = ctypes.CDLL(None)
    # glibc fills with the complement of the low byte, and takes a plain 0 for "off".
    libc.mallopt(M_PERTURB, 0x100 | POISON ^ 0xFF)
    yield
    libc.mallopt(M_PERTURB, 0)
