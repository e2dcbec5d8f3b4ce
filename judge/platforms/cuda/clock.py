"""The clock of a GPU.

Without MPS, two CUDA contexts never hold the multiprocessors at once. So all the work that a player can have done on
a secret input lies between the referee's kernels that reveal it and those that capture the output:

    stamp | reveal, flush L2 | stamp, open the gate | the player | stamp | capture | stamp
"""

import itertools
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch

from kerneljudge.judge.platforms.cuda import driver_api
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
from kerneljudge.judge.runtime.tensors import WORD, round_up

# In sizes of L2.
FLUSHED_CACHES, MARKED_CACHES = 4, 1
THREADS = 256
# How long the gate stays shut for a forward that has not returned. One that waits for the device never would.
QUEUEING_SECONDS = 0.25
# How much longer than expected a player is stopped at most, since its queue may hold a callback that runs on the host.
STOPPED_SECONDS = 0.003
# Long enough to read the clock rate within 0.3%.
RATE_NANOSECONDS = 10_000
# A gate only ever opens further, and the reference's player outlives a clock.
_NUMBERS = itertools.count(1)


class _Copy(NamedTuple):
    """As in kernels.cu."""

    target: int
    source: int
    words: int
    told: int = 0
    last_word: int = 0


class GpuClock:
    def __init__(self) -> None:
        properties = torch.cuda.get_device_properties(0)
        self.cache_bytes: int = properties.L2_cache_size
        self.patience = QUEUEING_SECONDS
        # Whether the player is asked where it waits for the device, and how long a whole call is expected to take.
        self.on_trial = False
        self.expected_seconds = 0.0
        self._blocks = 16 * properties.multi_processor_count
        self._flushed = torch.empty(FLUSHED_CACHES * self.cache_bytes, dtype=torch.uint8, device="cuda")
        self._stamps = torch.empty(4, dtype=torch.int64, device="cuda")
        self._rate = torch.empty(1, dtype=torch.int64, device="cuda")
        self._start = torch.zeros(1, dtype=torch.int32, device="cpu").pin_memory()
        self._rows: Sequence[_Copy] = ()
        self._table = torch.empty(0, dtype=torch.int64, device="cuda")
        driver_api.load_kernels()

    def call(self, player: PlayerHandle, draw: Draw, signal: Signal, watched: bool = False) -> Sample:
        """A call that is watched cannot go round the clock unseen: see `host_offload`."""
        copies = _buffers(draw)
        # The player's first steps need the GPU too, and they must be over before the reveal.
        torch.cuda.synchronize()
        free_waits = signal is not Signal.SERIAL and player.free_waits not in player.withdrawn
        call = announce(
            player, draw, next(_NUMBERS), signal, free_waits=free_waits, patience=self.patience * self.on_trial
        )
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
        stopped = watched and queued
        if stopped:
            player.pause()
        self._start.fill_(call.number)
        if stopped:
            stopped = _wait_for(finished, 2 * self.expected_seconds + STOPPED_SECONDS)
            player.resume()
        if not answer:
            answer = player.receive(Outputs)
            check_places(player, answer.places, draw)
        places = places_of_answer(call, draw, answer.places)
        stamps = replace(self._finish(player, finished, queued), host_ran=not stopped)
        return Sample(captured_answer(copies, places, draw), places, stamps, counted, answer.waited_at)

    def empty_call(self, player: PlayerHandle) -> float:
        """The time of an empty kernel and the two context switches."""
        return self.empty_stamps(player).play_us

    def empty_stamps(self, player: PlayerHandle) -> Stamps:
        """Its play is just an empty kernel and the two context switches, and its reveal just the flush."""
        call = Call(number=next(_NUMBERS), signal=Signal.EARLY, arguments=None)
        player.send(call)
        player.receive(Ready)
        player.receive(Outputs)
        finished = self._queue(player, call, (), (), ())
        self._start.fill_(call.number)
        return self._finish(player, finished, queued=True)

    def megahertz(self) -> float:
        """The rate at which the multiprocessors run now. The driver's own figure is up to 0.1 s old."""
        # Straight after another kernel it dips for a moment.
        torch.cuda.synchronize()
        driver_api.launch("clock_rate", self._rate.data_ptr(), RATE_NANOSECONDS)
        return float(self._rate)

    def capture_again(self, player: PlayerHandle, draw: Draw, places: Sequence[TensorPlace]) -> list[torch.Tensor]:
        """The outputs now that the player is idle: this tells an early capture from a wrong answer."""
        copies = _buffers(draw)
        self._launch_copies(*self._uploaded(self._captures(player, copies, places)))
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
        pairs = zip(call.inputs, secrets, strict=True)
        reveals = [_Copy(buffer + place.offset, secret.data_ptr(), _words(secret)) for place, secret in pairs]
        table, rows = self._uploaded([*reveals, *self._captures(player, copies, places)])
        # Held until all is queued, so that a slow host leaves no gap to be charged to the player.
        driver_api.wait_until(self._start.data_ptr(), call.number)
        driver_api.launch("stamp", stamps)
        self._launch_copies(table, rows[: len(reveals)])
        self._flush()
        driver_api.launch("open_gate", stamps + 8, buffer + GATE, call.number)
        driver_api.wait_until(buffer + DONE, call.number)
        driver_api.launch("stamp", stamps + 16)
        self._launch_copies(table[len(reveals) :], rows[len(reveals) :])
        driver_api.launch("stamp", stamps + 24)
        finished = torch.cuda.Event()
        finished.record()
        return finished

    def _flush(self) -> None:
        start, words = self._flushed.data_ptr(), _words(self._flushed)
        marked = words * MARKED_CACHES // FLUSHED_CACHES
        self._launch_over("displace", marked, start, marked)
        self._launch_over("flush", words, start, words, marked)

    def _captures(
        self, player: PlayerHandle, copies: Sequence[torch.Tensor], places: Sequence[TensorPlace | None]
    ) -> list[_Copy]:
        start, size = player.buffer.address, player.buffer.size
        return [
            _Copy(copy.data_ptr(), start + place.offset // WORD * WORD, _words(copy))
            if place
            else _Copy(copy.data_ptr(), start, _words(copy), start + OFFSETS + 8 * number, size // WORD - _words(copy))
            for number, (copy, place) in enumerate(zip(copies, places, strict=True))
        ]

    def _uploaded(self, rows: Sequence[_Copy]) -> tuple[torch.Tensor, Sequence[_Copy]]:
        if rows and rows != self._rows:
            self._rows, self._table = rows, torch.tensor(rows, dtype=torch.int64, device="cuda")
        return self._table, rows

    def _launch_copies(self, table: torch.Tensor, rows: Sequence[_Copy]) -> None:
        self._launch_over("copy", max((row.words for row in rows), default=0), table.data_ptr(), len(rows))

    def _launch_over(self, kernel: str, words: int, *arguments: int) -> None:
        if words:
            blocks = min(self._blocks, round_up(words, THREADS) // THREADS)
            driver_api.launch(kernel, *arguments, blocks=blocks, threads=THREADS)

    def _finish(self, player: PlayerHandle, finished: torch.cuda.Event, queued: bool) -> Stamps:
        player.receive(Finished)
        # A blocking wait would never return if the player said "finished" and gave no signal.
        started = time.monotonic()
        if not _wait_for(finished, player.seconds_left):
            raise player.out_of_time()
        player.spend(time.monotonic() - started)
        reveal, play, capture = ((end - start) / 1000 for start, end in itertools.pairwise(self._stamps.tolist()))
        return Stamps(reveal_us=reveal, play_us=play, capture_us=capture, queued=queued)


def _wait_for(event: torch.cuda.Event, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not event.query():
        if time.monotonic() > deadline:
            return False
    return True


def _words(tensor: torch.Tensor) -> int:
    return round_up(tensor.nbytes, WORD) // WORD


def _buffers(draw: Draw) -> list[torch.Tensor]:
    tensors = [expected.reference for expected in draw.returned]
    tensors += [draw.arguments.tensors[storage] for storage in written_storages(draw)]
    sizes = [round_up(tensor.nbytes, WORD) for tensor in tensors]
    return [torch.empty(size, dtype=torch.uint8, device="cuda") for size in sizes]
