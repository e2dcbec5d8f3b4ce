"""The clock of a GPU.

Without MPS, two CUDA contexts never hold the multiprocessors at once. So all the work that a player can have done on
a secret input lies between the referee's kernels that reveal it and those that capture the output:

    stamp | reveal, flush L2 | stamp, open the gate | the player | stamp | capture | stamp
"""

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch

from kerneljudge.judge.match import cuda
from kerneljudge.judge.match.block import DONE, GATE, OFFSETS
from kerneljudge.judge.match.protocol import Call, Finished, Outputs, Place, Ready, Signal
from kerneljudge.judge.match.tensors import WORD, packed_bytes, round_up
from kerneljudge.judge.referee.clock import Sample, Stamps, announce, captured_outputs, check_places
from kerneljudge.judge.referee.detours import SMALL_INPUT_BYTES
from kerneljudge.judge.referee.seat import Seat
from kerneljudge.judge.referee.task import Draw

FLUSHED_CACHES = 4
THREADS = 256
# How long the gate stays shut for a forward that has not returned. One that waits for the device never would.
QUEUEING_SECONDS = 0.25
# How long a player is stopped at most, since its queue may hold a callback that runs on the host.
STOPPED_SECONDS = 0.003


class GpuClock:
    def __init__(self) -> None:
        properties = torch.cuda.get_device_properties(0)
        self.cache_bytes: int = properties.L2_cache_size
        self.patience = QUEUEING_SECONDS
        self._blocks = 16 * properties.multi_processor_count
        self._flushed = torch.empty(FLUSHED_CACHES * self.cache_bytes, dtype=torch.uint8, device="cuda")
        self._stamps = torch.empty(4, dtype=torch.int64, device="cuda")
        self._start = torch.zeros(1, dtype=torch.int32, device="cpu").pin_memory()
        self._numbers = itertools.count(1)
        cuda.load_kernels()

    def call(self, seat: Seat, draw: Draw, signal: Signal, watched: bool = False) -> Sample:
        """A call that is watched cannot go round the clock unseen: see `detours`."""
        copies = _buffers(draw)
        # The player's first steps need the GPU too, and they must be over before the reveal.
        torch.cuda.synchronize()
        call = announce(seat, draw, next(self._numbers), signal)
        seat.receive(Ready)
        answer = None if signal is Signal.SERIAL else seat.receive_within(self.patience, Outputs)
        queued = answer is not None
        if answer:
            check_places(seat, answer.places, draw)
        if watched:
            seat.start_count()
        finished = self._queue(seat, call, draw.arguments.tensors, copies, answer.places if answer else None)
        counted = seat.finish_count() if watched else None
        with _stopped(seat, finished) if watched and queued else contextlib.nullcontext():
            self._start.fill_(call.number)
        if not answer:
            answer = seat.receive(Outputs)
            check_places(seat, answer.places, draw)
        small_input = packed_bytes(draw.arguments.tensors) < SMALL_INPUT_BYTES
        stamps = replace(self._finish(seat, finished, queued), small_input=small_input)
        return Sample(captured_outputs(copies, answer.places), answer.places, stamps, counted)

    def empty_call(self, seat: Seat) -> float:
        """The time of an empty kernel, which is that of the two context switches."""
        call = Call(number=next(self._numbers), signal=Signal.EARLY, arguments=None)
        seat.send(call)
        seat.receive(Ready)
        seat.receive(Outputs)
        finished = self._queue(seat, call, (), (), ())
        self._start.fill_(call.number)
        return self._finish(seat, finished, queued=True).play_us

    def capture_again(self, seat: Seat, draw: Draw, places: Sequence[Place]) -> list[torch.Tensor]:
        """The outputs now that the player is idle: this tells an early capture from a wrong answer."""
        copies = _buffers(draw)
        self._capture(seat, copies, places)
        return captured_outputs(copies, places)

    def _queue(
        self,
        seat: Seat,
        call: Call,
        secrets: Sequence[torch.Tensor],
        copies: Sequence[torch.Tensor],
        places: Sequence[Place] | None,
    ) -> torch.cuda.Event:
        block, stamps = seat.block.address, self._stamps.data_ptr()
        # Held until all is queued, so that a slow host leaves no gap to be charged to the player.
        cuda.wait_until(self._start.data_ptr(), call.number)
        cuda.launch("stamp", stamps)
        for place, secret in zip(call.inputs, secrets, strict=True):
            self._launch_over("reveal", secret.nbytes, block + place.offset, secret.data_ptr())
        self._launch_over("flush", self._flushed.nbytes, self._flushed.data_ptr())
        cuda.launch("open_gate", stamps + 8, block + GATE, call.number)
        cuda.wait_until(block + DONE, call.number)
        cuda.launch("stamp", stamps + 16)
        self._capture(seat, copies, places)
        cuda.launch("stamp", stamps + 24)
        finished = torch.cuda.Event()
        finished.record()
        return finished

    def _capture(self, seat: Seat, copies: Sequence[torch.Tensor], places: Sequence[Place] | None) -> None:
        block = seat.block
        for number, copy in enumerate(copies):
            where = (0, block.address + OFFSETS + 8 * number) if places is None else (places[number].offset, 0)
            self._launch_over("capture", copy.nbytes, copy.data_ptr(), block.address, block.size // WORD, *where)

    def _launch_over(self, kernel: str, size: int, *arguments: int) -> None:
        if words := round_up(size, WORD) // WORD:
            blocks = min(self._blocks, round_up(words, THREADS) // THREADS)
            cuda.launch(kernel, *arguments, words, blocks=blocks, threads=THREADS)

    def _finish(self, seat: Seat, finished: torch.cuda.Event, queued: bool) -> Stamps:
        seat.receive(Finished)
        # A blocking wait would never return if the player said "finished" and gave no signal.
        started = time.monotonic()
        while not finished.query():
            if time.monotonic() - started > seat.seconds_left:
                raise seat.out_of_time()
        seat.spend(time.monotonic() - started)
        reveal, play, capture = ((end - start) / 1000 for start, end in itertools.pairwise(self._stamps.tolist()))
        return Stamps(reveal_us=reveal, play_us=play, capture_us=capture, queued=queued)


@contextlib.contextmanager
def _stopped(seat: Seat, finished: torch.cuda.Event) -> Iterator[None]:
    seat.pause()
    yield
    deadline = time.monotonic() + STOPPED_SECONDS
    while not finished.query() and time.monotonic() < deadline:
        pass
    seat.resume()


def _buffers(draw: Draw) -> list[torch.Tensor]:
    sizes = [round_up(expected.reference.nbytes, WORD) for expected in draw.expected]
    return [torch.empty(size, dtype=torch.uint8, device="cuda") for size in sizes]
