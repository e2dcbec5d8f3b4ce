"""One player on one case: its checked calls, and what they add up to."""

from collections.abc import Sequence

import torch

from kerneljudge.judge.referee.checking.bound import Errors, Expected
from kerneljudge.judge.referee.checking.diagnosis import WrongOutput
from kerneljudge.judge.referee.checking.perturbation import explained_by_rounding
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Draw, Task
from kerneljudge.judge.referee.player_handle import PlayerHandle
from kerneljudge.judge.referee.timing.clock import Clock
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.protocol import Repeat, Repeated, Role, Signal
from kerneljudge.judge.text import say

FEWEST_SAMPLES = 3
REPEATED_SECONDS = 0.02
MOST_REPEATS = 50


class CaseRun:
    def __init__(self, player: PlayerHandle, clock: Clock, task: Task, cases_left: int) -> None:
        self.player = player
        self.clock = clock
        self.task = task
        self.errors = [Errors() for _ in task.bounds]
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
        self._cases_left = cases_left
        self._unplaced = player.begin(task)

    def checked_call(self, draw: Draw) -> float:
        """A call with the semantics of a plain script. Gives its microseconds."""
        before = self.player.seconds_left
        sample = self.clock.call(self.player, draw, Signal.SERIAL)
        self.call_seconds = before - self.player.seconds_left
        if not self.accepts(sample.outputs, draw):
            raise self.rejection(sample.outputs, draw)
        return sample.stamps.play_us

    def accepts(self, outputs: Sequence[torch.Tensor], draw: Draw) -> bool:
        if self.player.model is Role.REFERENCE and all(map(_identical, outputs, draw.expected)):
            return True
        errors = self.task.compare(outputs, draw)
        if any(each.wrong for each in errors) and not explained_by_rounding(self.task, outputs, draw):
            return False
        for total, each in zip(self.errors, errors, strict=True):
            total.add(each)
        self.checked_calls += 1
        return True

    def affordable(self, calls: int) -> int:
        """A slow submission that is right gets fewer calls, and not a time limit that the judge used up."""
        share = self.player.seconds_left / (2 * self._cases_left)
        return max(FEWEST_SAMPLES, min(calls, int(share / max(self.call_seconds, 1e-6))))

    def repeat_back_to_back(self) -> None:
        calls = min(MOST_REPEATS, int(REPEATED_SECONDS * 1e6 / min(self.samples_us)))
        if calls > 1:
            with self.player.running():
                self.player.send(Repeat(calls))
                self.wall_time_us = self.player.receive(Repeated).seconds * 1e6 / calls

    def rejection(self, outputs: Sequence[torch.Tensor], draw: Draw) -> Rejection:
        errors = self.task.compare(outputs, draw)
        number = next(number for number, each in enumerate(errors) if each.wrong)
        wrong = WrongOutput(number, outputs[number], draw.expected[number], self.task.bounds[number])
        mismatch = wrong.mismatch()
        explanation = [wrong.summary(mismatch), *wrong.causes(draw.arguments.tensors)]
        if self.checked_calls:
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
        elif mismatch.wrong > mismatch.total / 2 and any(weight.start is not None for weight in self.task.weights):
            text = say(
                "Weights that start as constants, such as a norm's ones and zeros, get other values after __init__. "
                "Make sure that forward reads them."
            )
            explanation.append(text)
        rejection = self.player.blame(Verdict.WRONG_ANSWER, *explanation)
        rejection.mismatch = mismatch
        # Beside a NaN, the error of the other elements would mislead.
        rejection.errors = errors[number] if errors[number].finite else None
        return rejection


def _identical(got: torch.Tensor, expected: Expected) -> bool:
    return got.element_size() > 1 and not got.is_complex() and torch.equal(got, expected.reference)
