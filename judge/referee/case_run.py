"""One player on one case: its checked calls, and what they add up to."""

from collections.abc import Sequence

import torch

from kerneljudge.judge.referee.checking.accuracy import ErrorTally
from kerneljudge.judge.referee.checking.bound import Errors, Expected
from kerneljudge.judge.referee.checking.explanation import explain_wrong_answer
from kerneljudge.judge.referee.checking.perturbation import explained_by_rounding
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Draw, Task
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.timing.clock import Clock
from kerneljudge.judge.referee.timing.series import FEWEST_SAMPLES, SeriesLength
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.protocol import Liberty, Repeat, Repeated, Role, Signal
from kerneljudge.judge.text import say

REPEATED_SECONDS = 0.02
MOST_REPEATS = 50
REPEATS_PATIENCE_SECONDS = 2.0


class CaseRun:
    def __init__(self, player: PlayerHandle, clock: Clock, task: Task, cases_left: int, *, hasty: bool = False) -> None:
        """A `hasty` run takes any answer that is not near the reference's for wrong, and does not say why."""
        self._hasty = hasty
        self.player = player
        self.clock = clock
        self.task = task
        self._tally = ErrorTally(task)
        self.checked_calls = 0
        self.signal = Signal.SERIAL
        # Whether forward waits for the GPU, so that its time depends on the host too.
        self.waits_for_device = False
        self.samples_us: list[float] = []
        # The part of a typical sample that is charged for using the host.
        self.penalty_us = 0.0
        self.bus_counted = False
        self.wall_time_us: float | None = None
        # What the last call took of the player's time limit.
        self.call_seconds = 0.0
        # The lines at which it waits, if the player could tell.
        self.waiting_lines: tuple[str, ...] = ()
        self._cases_left = cases_left
        # The judge chooses the number of calls. So their time on the clock, up to this, is not the submission's to pay.
        self._free_seconds = self.longest_seconds = player.share_of_time(cases_left)
        self._unplaced = player.begin(task)

    @property
    def errors(self) -> list[Errors]:
        """For each part of the answer."""
        return self._tally.totals

    def checked_call(self, draw: Draw) -> float:
        """A call with the semantics of a plain script. Gives its microseconds."""
        before = self.player.seconds_left
        sample = self.clock.call(self.player, draw, Signal.SERIAL)
        self.call_seconds = before - self.player.seconds_left
        self.refund(sample.stamps.play_us)
        if not self.accepts(sample.outputs, draw):
            raise self.rejection(sample.outputs, draw)
        return sample.stamps.play_us

    def accepts(self, outputs: Sequence[torch.Tensor], draw: Draw) -> bool:
        if self.player.model is Role.REFERENCE and all(map(_identical, outputs, draw.expected)):
            return True
        errors = self.task.compare(outputs, draw, hasty=self._hasty)
        is_near = not any(each.wrong for each in errors)
        if not is_near and (self._hasty or not explained_by_rounding(self.task, outputs, draw, errors)):
            return False
        if self.player.model is Role.SUBMISSION:
            self._tally.add(outputs, draw, errors)
        self.checked_calls += 1
        return True

    def refund(self, on_clock_us: float) -> None:
        if self.checked_calls >= FEWEST_SAMPLES:
            seconds = min(on_clock_us / 1e6, self._free_seconds)
            self._free_seconds -= seconds
            self.player.seconds_left += seconds

    def series(self, most: int, seconds: float, fewest: int, overhead_seconds: float = 0.0) -> SeriesLength:
        # A player can make a job start again, to be rid of an unlucky call. So each new try is twice as long.
        times = 1 << len(self.player.withdrawn)
        return SeriesLength(
            most=most * times,
            seconds=seconds * times,
            fewest=fewest * times,
            longest_seconds=self.longest_seconds,
            overhead_seconds=overhead_seconds,
        )

    def affordable(self, calls: int) -> int:
        """How many fit into what is left of the time limit. A player can steer that, so no series goes by it."""
        share = self.player.seconds_left / (2 * self._cases_left)
        return max(FEWEST_SAMPLES, min(calls, int(share / max(self.call_seconds, 1e-6))))

    def repeat_back_to_back(self) -> None:
        calls = min(MOST_REPEATS, int(REPEATED_SECONDS * 1e6 / min(self.samples_us)))
        # A second call would find other inputs, for which the problem may not be defined.
        if calls < 2 or self.task.changed or Liberty.REPEATS in self.player.withdrawn:
            return
        seconds_left = self.player.seconds_left
        self.player.seconds_left = REPEATS_PATIENCE_SECONDS + 4 * calls * self.call_seconds
        try:
            with self.player.running():
                self.player.send(Repeat(calls))
                self.wall_time_us = self.player.receive(Repeated).seconds * 1e6 / calls
        except Rejection as rejection:
            rejection.withdraw = Liberty.REPEATS
            raise
        self.player.seconds_left = seconds_left

    def rejection(self, outputs: Sequence[torch.Tensor], draw: Draw) -> Rejection:
        if self._hasty:
            return self.player.blame(Verdict.WRONG_ANSWER)
        wrong = explain_wrong_answer(self.task, outputs, draw)
        explanation, mismatch = wrong.explanation, wrong.mismatch
        mostly_wrong = mismatch and mismatch.wrong > mismatch.total / 2
        if wrong.certain:
            pass
        elif self.checked_calls:
            text = say(
                "The $count calls before this one were right. Each call has new inputs: "
                "look for a race, or for a result or buffer that is kept between calls.",
                count=self.checked_calls,
            )
            explanation.append(text)
        elif self._unplaced:
            text = say(
                "The judge gives the reference's constant weights other values, and found no place in ModelNew for "
                "$names. Keep each as a parameter of the same shape and starting value, and read it in forward.",
                names=", ".join(self._unplaced),
            )
            explanation.append(text)
        elif mostly_wrong and any(weight.start is not None for weight in self.task.weights):
            text = say(
                "Weights that start as constants, such as a norm's ones and zeros, get other values after __init__. "
                "Make sure that forward reads them."
            )
            explanation.append(text)
        rejection = self.player.blame(Verdict.WRONG_ANSWER, *explanation)
        rejection.mismatch, rejection.errors = mismatch, wrong.errors
        return rejection


def _identical(got: torch.Tensor, expected: Expected) -> bool:
    return got.element_size() > 1 and not got.is_complex() and torch.equal(got, expected.reference)
