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

from kerneljudge.judge.platforms.cuda import driver_api
from kerneljudge.judge.platforms.cuda.host_offload import SMALL_INPUT_BYTES
from kerneljudge.judge.referee.checking.task import Draw
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.timing.clock import (
    Sample,
    Stamps,
    announce,
    captured_answer,
    check_places,
    places_of_answer,
    written_storages,
)
from kerneljudge.judge.runtime.buffer import DONE, GATE, OFFSETS
from kerneljudge.judge.runtime.protocol import Call, Finished, Outputs, Ready, Signal, TensorPlace
from kerneljudge.judge.runtime.tensors import WORD, packed_bytes, round_up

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
        driver_api.load_kernels()

    def call(self, player: PlayerHandle, draw: Draw, signal: Signal, watched: bool = False) -> Sample:
        """A call that is watched cannot go round the clock unseen: see `host_offload`."""
        copies = _buffers(draw)
        # The player's first steps need the GPU too, and they must be over before the reveal.
        torch.cuda.synchronize()
        call = announce(player, draw, next(self._numbers), signal)
        player.receive(Ready)
        answer = None if signal is Signal.SERIAL else player.receive_within(self.patience, Outputs)
        queued = answer is not None
        if answer:
            check_places(player, answer.places, draw)
        # Where forward has not returned, its player leaves the offsets of the outputs in the buffer.
        known = [*(answer.places if answer else [None] * len(draw.returned)), *places_of_answer(call, draw, ())]
        if watched:
            player.start_count()
        finished = self._queue(player, call, draw.arguments.tensors, copies, known)
        counted = player.finish_count() if watched else None
        with _stopped(player, finished) if watched and queued else contextlib.nullcontext():
            self._start.fill_(call.number)
        if not answer:
            answer = player.receive(Outputs)
            check_places(player, answer.places, draw)
        places = places_of_answer(call, draw, answer.places)
        small_input = packed_bytes(draw.arguments.tensors) < SMALL_INPUT_BYTES
        stamps = replace(self._finish(player, finished, queued), small_input=small_input)
        return Sample(captured_answer(copies, places, draw), places, stamps, counted)

    def empty_call(self, player: PlayerHandle) -> float:
        """The time of an empty kernel, which is that of the two context switches."""
        call = Call(number=next(self._numbers), signal=Signal.EARLY, arguments=None)
        player.send(call)
        player.receive(Ready)
        player.receive(Outputs)
        finished = self._queue(player, call, (), (), ())
        self._start.fill_(call.number)
        return self._finish(player, finished, queued=True).play_us

    def capture_again(self, player: PlayerHandle, draw: Draw, places: Sequence[TensorPlace]) -> list[torch.Tensor]:
        """The outputs now that the player is idle: this tells an early capture from a wrong answer."""
        copies = _buffers(draw)
        self._capture(player, copies, places)
        return captured_answer(copies, places, draw)

    def _queue(
        self,
        player: PlayerHandle,
        call: Call,
        secrets: Sequence[torch.Tensor],
        copies: Sequence[torch.Tensor],
        places: Sequence[TensorPlace | None],
    ) -> torch.cuda.Event:
        buffer, stamps = player.buffer.address, self._stamps.data_ptr()
        # Held until all is queued, so that a slow host leaves no gap to be charged to the player.
        driver_api.wait_until(self._start.data_ptr(), call.number)
        driver_api.launch("stamp", stamps)
        for place, secret in zip(call.inputs, secrets, strict=True):
            self._launch_over("reveal", secret.nbytes, buffer + place.offset, secret.data_ptr())
        self._launch_over("flush", self._flushed.nbytes, self._flushed.data_ptr())
        driver_api.launch("open_gate", stamps + 8, buffer + GATE, call.number)
        driver_api.wait_until(buffer + DONE, call.number)
        driver_api.launch("stamp", stamps + 16)
        self._capture(player, copies, places)
        driver_api.launch("stamp", stamps + 24)
        finished = torch.cuda.Event()
        finished.record()
        return finished

    def _capture(
        self, player: PlayerHandle, copies: Sequence[torch.Tensor], places: Sequence[TensorPlace | None]
    ) -> None:
        buffer = player.buffer
        for number, copy in enumerate(copies):
            where = (place.offset, 0) if (place := places[number]) else (0, buffer.address + OFFSETS + 8 * number)
            self._launch_over("capture", copy.nbytes, copy.data_ptr(), buffer.address, buffer.size // WORD, *where)

    def _launch_over(self, kernel: str, size: int, *arguments: int) -> None:
        if words := round_up(size, WORD) // WORD:
            blocks = min(self._blocks, round_up(words, THREADS) // THREADS)
            driver_api.launch(kernel, *arguments, words, blocks=blocks, threads=THREADS)

    def _finish(self, player: PlayerHandle, finished: torch.cuda.Event, queued: bool) -> Stamps:
        player.receive(Finished)
        # A blocking wait would never return if the player said "finished" and gave no signal.
        started = time.monotonic()
        while not finished.query():
            if time.monotonic() - started > player.seconds_left:
                raise player.out_of_time()
        player.spend(time.monotonic() - started)
        reveal, play, capture = ((end - start) / 1000 for start, end in itertools.pairwise(self._stamps.tolist()))
        return Stamps(reveal_us=reveal, play_us=play, capture_us=capture, queued=queued)


@contextlib.contextmanager
def _stopped(player: PlayerHandle, finished: torch.cuda.Event) -> Iterator[None]:
    player.pause()
    yield
    deadline = time.monotonic() + STOPPED_SECONDS
    while not finished.query() and time.monotonic() < deadline:
        pass
    player.resume()


def _buffers(draw: Draw) -> list[torch.Tensor]:
    tensors = [expected.reference for expected in draw.returned]
    tensors += [draw.arguments.tensors[storage] for storage in written_storages(draw)]
    sizes = [round_up(tensor.nbytes, WORD) for tensor in tensors]
    return [torch.empty(size, dtype=torch.uint8, device="cuda") for size in sizes]
