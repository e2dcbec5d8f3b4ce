"""Sizes at which a problem fits a device. They follow from shapes alone, so every submission gets the same."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import msgspec

from kerneljudge.judge.controller.sharing import Lane, SharedDevice
from kerneljudge.judge.device import Device
from kerneljudge.judge.options import Options, Size
from kerneljudge.judge.problem import Problem, ProblemError
from kerneljudge.judge.problem.posing import shrunk
from kerneljudge.judge.result import Flag, Result
from kerneljudge.judge.runtime.shrinking import SHRINK_FILE, SIZES_FILE, Shrink
from kerneljudge.judge.sandbox import Access, ForkServer, Limits
from kerneljudge.judge.sandbox.memory import problem_memory_bytes
from kerneljudge.judge.text import Text, say

FOOTPRINT = "kerneljudge.judge.referee.footprint:main"
SECONDS = 120.0
POLL_SECONDS = 0.2
SIZES_BYTES = 1 << 16
# Three contexts with their libraries, and the referee's comparisons.
GPU_RESERVED_BYTES = 4 << 30
# Each of the three processes has a limit of its own, and the float64 run needs room too.
HOST_SHARE = 0.25
# The emulator's time runs out long before its memory.
EMULATED_BYTES = 2 << 20
# Shapes do not show a library's workspace. So a problem that still does not fit gets half the room, this many times.
RETRIES = 3
REMEMBERED = 1024


class Shrinker:
    def __init__(self, forks: ForkServer, device: Device, processor: SharedDevice | None = None) -> None:
        self._processor = processor or SharedDevice(0)
        self._forks = forks
        self._device = device
        self._sizes: dict[Hashable, dict[str, Size]] = {}

    def run(
        self,
        problem: Problem,
        run: Callable[[Problem], Result],
        progress: Callable[[Text], None],
        check: Callable[[], None],
    ) -> Result:
        """Of the problem at the first sizes that fit. `check` raises to cancel."""
        tried: dict[str, Size] | None = None
        for retry in range(RETRIES + 1):
            key = (problem.version, problem.options, retry)
            if (sizes := self._sizes.get(key)) is None:
                progress(say("Looking for sizes that fit"))
                sizes = self.sizes_for(problem, _room_bytes(self._device) >> retry, check)
                self._sizes = dict([*self._sizes.items(), (key, sizes)][-REMEMBERED:])
            if sizes != tried:
                result, tried = run(shrunk(problem, sizes)), sizes
                if Flag.TOO_LARGE not in result.flags:
                    break
        if not tried:
            return result
        listed = ", ".join(f"{name}={value}" for name, value in tried.items())
        return replace(result, notes=(*result.notes, say("The problem was shrunk to $sizes.", sizes=listed)))

    def sizes_for(self, problem: Problem, room_bytes: int, check: Callable[[], None] = lambda: None) -> dict[str, Size]:
        """None are changed if the problem fits, or if its code fails: judging it will say how."""
        files = {SHRINK_FILE: msgspec.msgpack.encode(Shrink(problem, self._device.kind, room_bytes))}
        limits = Limits(memory_bytes=problem_memory_bytes(), seconds=SECONDS)
        with (
            Lane(self._processor, check, first_bytes=0).taking_turn(),
            self._forks.spawn(FOOTPRINT, limits=limits, access=Access(), files=files) as process,
        ):
            while not process.wait(POLL_SECONDS):
                check()
            try:
                # The problem's own code could have written this.
                sizes = dict(Options(sizes=msgspec.json.decode(process.read_file(SIZES_FILE, SIZES_BYTES))).sizes)
                shrunk(problem, sizes)
            except (OSError, TypeError, ValueError, RecursionError, ProblemError):
                return {}
            return sizes


def _room_bytes(device: Device) -> int:
    if device.platform.emulates:
        return EMULATED_BYTES
    if device.platform.is_gpu:
        return max(device.memory_bytes - GPU_RESERVED_BYTES, device.memory_bytes // 4)
    return int(HOST_SHARE * device.memory_bytes)
