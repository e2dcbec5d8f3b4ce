"""A player's side of the GPU clock: queue the call behind the gate, and signal."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import torch

from kerneljudge.judge.platforms.cuda import driver_api
from kerneljudge.judge.platforms.cuda.allocator import Heap
from kerneljudge.judge.platforms.cuda.waits import Waits
from kerneljudge.judge.player.caller import Caller
from kerneljudge.judge.player.outputs import plain_outputs
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.buffer import DONE, GATE, OFFSETS, POISON, SharedBuffer
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.protocol import Call, Finished, Outputs, Ready, Signal
from kerneljudge.judge.runtime.tensors import WORD, densify, place_of
from kerneljudge.judge.submission import Rejected
from kerneljudge.judge.text import say

# A stream's launches go round a ring of 1024 places, and a call reads up to 0.8 µs apart between places. With this many
# more before each call, any 20 calls in a row see the whole ring. The signal's stream has one too.
RING_STEPS = 48


class GpuCaller(Caller):
    def __init__(self, buffer: SharedBuffer, referee: Channel) -> None:
        super().__init__(buffer, referee)
        self._address, self._size = buffer.address, buffer.size
        self._heap = Heap(buffer)
        self._signalling = driver_api.create_stream()
        self._told_offsets: list[int] = []
        self._waits = Waits(Path.cwd())

    @staticmethod
    def prepare() -> None:
        load_own_kernels()

    def allocating(self) -> AbstractContextManager[None]:
        return self._heap.in_use()

    def perform(self, call: Call, forward: Callable[[], object]) -> None:
        self._leftovers.poison()
        if call.arguments is None:
            forward = _empty_kernel
        for _ in range(RING_STEPS):
            _empty_kernel()
        for _ in range(RING_STEPS // 2):
            driver_api.wait_until(self._address + GATE, 0, self._signalling)
        torch.cuda.synchronize()
        with self._heap.in_use():
            self._wait_at_gate(call)
            with self._waits.during(call):
                value = forward()
            # If forward waited for the device, the clock is running, so the way to the signal is kept short.
            if call.signal is Signal.SERIAL:
                torch.cuda.synchronize()
            outputs = self._in_buffer(value)
            offsets = [output.data_ptr() - self._address if output.numel() else 0 for output in outputs]
            if call.signal is not Signal.EARLY:
                self._signal_late(call, offsets)
        if call.signal is Signal.SERIAL:
            _refuse_unchecked_error()
        self._referee.send(Outputs(tuple(map(place_of, outputs, offsets)), self._waits.places()))
        torch.cuda.synchronize()
        self._leftovers.keep(outputs)
        self._referee.send(Finished())

    def _wait_at_gate(self, call: Call) -> None:
        driver_api.wait_until(self._address + GATE, call.number)
        if call.signal is Signal.EARLY:
            # Beside the work and not before it, which is 2 µs faster. Else only a cheat would have those.
            driver_api.wait_until(self._address + GATE, call.number, self._signalling)
            driver_api.write_number(self._address + DONE, call.number, self._signalling)
        self._referee.send(Ready(self._waits.are_skipped_in(call)))
        if call.signal is Signal.SERIAL:
            torch.cuda.synchronize()

    def _signal_late(self, call: Call, offsets: list[int]) -> None:
        if call.signal is Signal.SERIAL:
            torch.cuda.synchronize()
        if offsets != self._told_offsets:
            self._told_offsets = offsets
            for number, offset in enumerate(offsets):
                driver_api.write_offset(self._address + OFFSETS + 8 * number, offset)
        driver_api.write_number(self._address + DONE, call.number)

    def _in_buffer(self, value: object) -> Sequence[torch.Tensor]:
        if type(value) is torch.Tensor and self._holds(value) and value.is_contiguous() and not value.is_conj():
            return (value,)
        return [self._copied_if_outside(densify(output)) for output in plain_outputs(value)]

    def _copied_if_outside(self, output: torch.Tensor) -> torch.Tensor:
        if self._holds(output) or not output.numel():
            return output
        copy = output.to("cuda", copy=True)
        if not self._holds(copy):
            raise torch.OutOfMemoryError("No room is left for the output in the memory shared with the judge.")
        return copy

    def _holds(self, output: torch.Tensor) -> bool:
        if output.layout is not torch.strided:
            return False
        offset = output.data_ptr() - self._address
        return 0 <= offset <= self._size - output.nbytes and not offset % WORD


def load_own_kernels() -> None:
    """Loading waits for the device, so it cannot happen behind the gate."""
    _empty_kernel()
    torch.empty(WORD, dtype=torch.uint8, device="cuda").fill_(POISON)
    torch.cuda.synchronize()


def _refuse_unchecked_error() -> None:
    """Else a launch that was refused would show only as an output that was never written."""
    if reason := driver_api.unchecked_error():
        text = say(
            "A launch or another CUDA call failed, and nothing checked its status: $reason. A block may have 1,024 "
            "threads, 65,536 registers and, unless you ask for more, 48 KiB of shared memory. A grid's y and z may be "
            "65,535.",
            reason=reason,
        )
        raise Rejected(Verdict.RUNTIME_ERROR, text)


def _empty_kernel() -> None:
    torch.cuda._sleep(0)
