"""Who may use a device when. Untimed jobs share it as far as its memory goes, and nothing runs beside a timed one.

A neighbour can cause any failure. It can make a job too slow, and it can take the memory for which a `cudaMalloc` then
asks in vain, after which a kernel crashes or leaves a wrong answer. So a job that fails in company is done again alone.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from kerneljudge.judge.controller.residents import HOST_BYTES_EACH
from kerneljudge.judge.runtime.protocol import KEPT_SHARE
from kerneljudge.judge.sandbox.capacity import usable_processors
from kerneljudge.judge.sandbox.memory import problem_memory_bytes

# The driver starts and ends one context at a time, so more would only wait for it.
USUAL_JOBS_AT_ONCE = 8
MOST_JOBS_AT_ONCE = 64
# Of the device's memory, for a job whose referee has not yet said what it needs.
FIRST_SHARE = 1 / 12
# For this long, a job that must be repeated lets new ones start. So the device is emptied once for several repeats.
PATIENCE_SECONDS = 5.0
# How often one that waits looks whether it is still wanted.
LOOK_SECONDS = 0.1

T = TypeVar("T")


def usual_jobs_at_once(devices: int) -> int:
    """On each of a machine's devices. A job keeps two cores busy, the referee's and the player's."""
    by_cores = max(2, usable_processors() // (2 * devices))
    return max(1, min(USUAL_JOBS_AT_ONCE, by_cores, problem_memory_bytes() // (HOST_BYTES_EACH * devices)))


@dataclass(eq=False, kw_only=True)
class Turn:
    lane: "Lane"
    alone: bool
    is_repeat: bool = False
    claimed_bytes: int = 0
    had_company: bool = False
    # Even a success does not count, if it had company.
    in_doubt: bool = False
    # Its share of the time for which it has had the device.
    seconds: float = 0.0
    asked_at: float = field(default_factory=time.monotonic)


class SharedDevice:
    def __init__(self, memory_bytes: int) -> None:
        self.first_bytes = int(FIRST_SHARE * memory_bytes)
        self._room_bytes = (1 - KEPT_SHARE) * memory_bytes
        self._changed = threading.Condition()
        self._waiting: list[Turn] = []
        self._inside: list[Turn] = []
        # Those inside that wait for more memory. They claim none meanwhile, so that two never wait for each other.
        self._growing: list[Turn] = []
        self._counted_at = time.monotonic()

    @property
    def has_room(self) -> bool:
        """Whether another untimed job could start now."""
        with self._changed:
            return self._admits_company(self.first_bytes)

    def enter(self, turn: Turn, check: Callable[[], None]) -> None:
        with self._changed:
            self._wait_in(self._waiting, turn, lambda: self._admits(turn), check)
            self._inside.append(turn)
            for each in self._inside:
                each.had_company |= len(self._inside) > 1

    def enter_if_idle(self, turn: Turn) -> bool:
        with self._changed:
            if idle := not (self._inside or self._waiting):
                self.count_time()
                self._inside.append(turn)
            return idle

    def leave(self, turn: Turn) -> None:
        with self._changed:
            self.count_time()
            self._inside.remove(turn)
            self._changed.notify_all()

    def reserve(self, turn: Turn, wanted_bytes: int, check: Callable[[], None]) -> None:
        with self._changed:
            if wanted_bytes > turn.claimed_bytes:
                turn.claimed_bytes = 0
                self._wait_in(self._growing, turn, lambda: self._growing[0] is turn and self._fits(wanted_bytes), check)
            turn.claimed_bytes = wanted_bytes
            self._changed.notify_all()

    def keep_alone(self, turn: Turn) -> bool:
        with self._changed:
            turn.alone = not turn.had_company
            return turn.alone

    def discount(self, turn: Turn) -> None:
        with self._changed:
            turn.lane.excused += turn.seconds

    def count_time(self) -> None:
        """Before every change. Those that work share each second equally."""
        with self._changed:
            now = time.monotonic()
            seconds, self._counted_at = now - self._counted_at, now
            working = [turn for turn in self._inside if turn not in self._growing]
            for turn in (*self._waiting, *self._inside):
                share = seconds / len(working) if turn in working else 0.0
                turn.seconds += share
                turn.lane.excused += seconds - share

    def _wait_in(self, line: list[Turn], turn: Turn, may_go: Callable[[], bool], check: Callable[[], None]) -> None:
        self.count_time()
        line.append(turn)
        self._changed.notify_all()
        try:
            while not may_go():
                check()
                self._changed.wait(LOOK_SECONDS)
        finally:
            self.count_time()
            line.remove(turn)
            self._changed.notify_all()

    def _admits(self, turn: Turn) -> bool:
        if not turn.alone:
            return self._admits_company(turn.claimed_bytes)
        return not self._inside and turn is next(each for each in self._waiting if each.alone)

    def _admits_company(self, wanted_bytes: int) -> bool:
        def can_wait(turn: Turn) -> bool:
            return bool(self._inside) and turn.is_repeat and time.monotonic() - turn.asked_at < PATIENCE_SECONDS

        if self._growing or any(turn.alone for turn in self._inside):
            return False
        return all(can_wait(turn) for turn in self._waiting if turn.alone) and self._fits(wanted_bytes)

    def _fits(self, wanted_bytes: int) -> bool:
        """A job that is too large for the room gets its try once no other holds any."""
        claimed_bytes = sum(turn.claimed_bytes for turn in self._inside)
        return not (claimed_bytes and wanted_bytes) or claimed_bytes + wanted_bytes <= self._room_bytes


class Lane:
    """The way onto a device for one job at a time. `check` raises to end a wait."""

    def __init__(self, device: SharedDevice, check: Callable[[], None], first_bytes: int | None = None) -> None:
        self.device = device
        self.turn = Turn(lane=self, alone=True)
        self.excused = 0.0
        self._check = check
        self._first_bytes = device.first_bytes if first_bytes is None else first_bytes

    @property
    def excused_seconds(self) -> float:
        """Of all its jobs' time so far, what is not theirs to pay: waits, neighbours' shares, and tries in vain."""
        self.device.count_time()
        return self.excused

    def perform(self, step: Callable[[], T], *, failed: Callable[[T], bool], alone: bool = False) -> T:
        with self.taking_turn(alone=alone) as turn:
            outcome = step()
        if not (turn.had_company and (turn.in_doubt or failed(outcome))):
            return outcome
        self.device.discount(turn)
        with self.taking_turn(alone=True, is_repeat=True):
            return step()

    @contextmanager
    def taking_turn(self, *, alone: bool = False, is_repeat: bool = False) -> Iterator[Turn]:
        turn = self.turn = Turn(lane=self, alone=alone, is_repeat=is_repeat, claimed_bytes=self._first_bytes)
        self.device.enter(turn, self._check)
        try:
            yield turn
        finally:
            self.device.leave(turn)

    @contextmanager
    def if_idle(self) -> Iterator[bool]:
        """Whether no job is on the device. Then none comes until the block ends."""
        idle = self.device.enter_if_idle(turn := Turn(lane=self, alone=True))
        try:
            yield idle
        finally:
            if idle:
                self.device.leave(turn)

    def reserve(self, wanted_bytes: int) -> None:
        """Returns once the neighbours leave this much of the device's memory."""
        self.device.reserve(self.turn, wanted_bytes, self._check)

    def keep_alone(self) -> bool:
        """Whether the present turn has had no company. Then it gets none."""
        return self.device.keep_alone(self.turn)
