"""Whether one case is sound. "Would pass" is the referee's own check."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from kerneljudge.judge.problem.findings import Finding, Reason
from kerneljudge.judge.problem.model import Precision
from kerneljudge.judge.referee.checking.bound import WIDEST_TOLERANCE, Bound, Expected
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Draw, Task, Truth
from kerneljudge.judge.referee.checking.ties import tied_elements
from kerneljudge.judge.referee.soundness.operators import Operators
from kerneljudge.judge.referee.soundness.shortcuts import Shortcut, shortcuts
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.text import Text, say

# A shortcut counts only if it passes every time. One number is right by luck in a third of its draws, so a small
# output gets all of them, and a large one fewer. No clock decides it, or a busy machine would judge otherwise.
FEWEST_DRAWS, MOST_DRAWS = 3, 24
# One draw of a small output, such as a single sum, says little about its usual size.
SMALL_OUTPUT_ELEMENTS = 4096
DRAWN_BYTES = 128 << 20
SAMPLED_INPUT_ELEMENTS = 1 << 16
# The mere rounding of a bfloat16 output takes its tolerance from 0.03 to about 0.045.
NOTED_WIDENING = 2


class Unsound(Exception):
    def __init__(self, reason: Reason, text: Text) -> None:
        super().__init__(text)
        self.reason = reason
        self.text = text


@dataclass(frozen=True)
class Character:
    """What a sound, timed case is like."""

    reference_us: float
    only_moves_data: bool
    has_ties: bool = False


def check_reference(task: Task) -> Draw:
    """All that a case which is not timed must meet. There a trivial answer, as for a size of 1, gains nothing."""
    draw = _draw(task)
    again, checked = task.run_reference(draw.arguments), task.checked_parts(draw)
    if checked and len(again) == len(draw.expected):
        with task.runtime.peak_memory() as peak:
            complaint = task.complaint(again, draw)
        task.checker_bytes = peak[0]
        if complaint:
            text = say("check_output does not accept the reference's own output. $reason", reason=complaint)
            raise Rejection(Verdict.PROBLEM_ERROR, text)
    repeats = map(_repeats, again[checked:], draw.expected[checked:], task.bounds[checked:])
    if len(again) != len(draw.expected) or not all(repeats):
        text = say(
            "The reference is random, or keeps state: the same input gave two different answers. Draw all random "
            "values in get_inputs or __init__, or define check_output."
        )
        raise Unsound(Reason.RANDOM, text)
    return draw


def check_timed_case(task: Task) -> Character:
    draw = check_reference(task)
    operators = watch(task, draw.arguments)
    task.operator_count = operators.count
    reference_us = task.runtime.rough_time_us(task.prepared(draw.arguments))
    has_ties = operators.chooses and not task.has_checker and tied_elements(task, draw) is not None
    character = Character(reference_us, not operators.computes, has_ties)
    first_inputs = _sample(draw.arguments)
    small = max(expected.reference.numel() for expected in draw.expected) < SMALL_OUTPUT_ELEMENTS
    affordable = DRAWN_BYTES // max(task.input_bytes + task.output_bytes, 1)
    draws = MOST_DRAWS if small else min(max(affordable, FEWEST_DRAWS), MOST_DRAWS)
    # For each, the outputs that it has always got right. A cheat may use a different one for each output.
    alive = {each: set(range(len(task.bounds))) for each in shortcuts(task, draw, operators.multiplies)}
    inputs_change = False

    for _ in range(draws - 1):
        del draw
        # A weak problem takes many draws, and a large one's truth is slow.
        draw = _draw(task, calibrate=small or (task.calibrations < FEWEST_DRAWS and not task.one_truth_is_enough))
        inputs_change |= _sample(draw.arguments) != first_inputs
        for shortcut, outputs in alive.items():
            outputs &= right_outputs(task, shortcut, draw)
        alive = {shortcut: outputs for shortcut, outputs in alive.items() if outputs}
        if len(set().union(*alive.values())) < len(draw.expected):
            _check_truth(task, draw)
            return character

    if not inputs_change:
        text = say(
            "The inputs never change, so one answer would do for every call. Draw them anew, with no fixed seed."
        )
        raise Unsound(Reason.INPUTS_NEVER_CHANGE, text)
    best = max(alive, key=lambda shortcut: len(alive[shortcut]))
    if best.reason is Reason.LOWER_PRECISION_PASSES:
        _check_truth(task, draw)
    raise Unsound(best.reason, best.text)


def doubts_of_the_truth(task: Task) -> list[Finding]:
    """For a task that is calibrated. None of this makes it unsound, but none of it may pass in silence."""
    findings, name = [], task.case.name
    if task.diverging:
        text = say(
            "In float64 the reference computes something else: perhaps a default epsilon, a seeded mask or a sign. So "
            "the case $name is checked against the reference as it is.",
            name=name,
        )
        findings.append(Finding(reason=Reason.NO_TRUTH, text=text, case=name))
    widened = [bound for bound in task.bounds if bound.tolerance > NOTED_WIDENING * bound.least_tolerance]
    if widest := max((bound for bound in widened if not bound.allclose), key=lambda each: each.tolerance, default=None):
        text = say(
            "The reference's own rounding error is large, so the tolerance of the case $name is $wide, not $usual.",
            name=name,
            wide=f"{widest.tolerance:.2g}",
            usual=f"{widest.least_tolerance:.2g}",
        )
        findings.append(Finding(reason=Reason.WIDE_TOLERANCE, text=text, case=name))
    return findings


def _draw(task: Task, *, calibrate: bool = True) -> Draw:
    draw = task.draw_to_calibrate() if calibrate else task.quick_draw()
    if any(_has_new_nan(expected.reference, draw.arguments) for expected in draw.expected):
        raise Unsound(Reason.NAN, say("The reference gives NaN. Draw inputs for which it is defined."))
    if calibrate:
        task.calibrate(draw)
    return draw


def _has_new_nan(part: torch.Tensor, arguments: Arguments) -> bool:
    """A buffer from `torch.empty` starts as NaN, and a call may fill only a part of it."""
    nan = part != part
    if not nan.any():
        return False
    buffers = [each for each in arguments.viewed() if each.shape == part.shape]
    return bool(nan.all()) or all((nan & (each == each)).any() for each in buffers)


def watch(task: Task, arguments: Arguments) -> Operators:
    operators, call = Operators(), task.prepared(arguments)
    with operators:
        try:
            call()
        except Rejection:
            # Some operators, such as torch.cond, refuse to be watched.
            operators.computes = True
    return operators


def _check_truth(task: Task, draw: Draw) -> None:
    def disagrees(at: int, bound: Bound, expected: Expected) -> bool:
        # In float64 an argmax may rightly fall elsewhere.
        if bound.precision is Precision.EXACT and task.truth is Truth.PROBLEM:
            return not torch.equal(expected.reference, expected.truth.to(bound.dtype))
        return task.asked.get(at, 0.0) >= WIDEST_TOLERANCE > bound.least_tolerance

    if any(map(disagrees, itertools.count(), task.bounds, draw.expected)):
        text = say("The reference is far from $truth, so right answers cannot be told from wrong.", truth=task.truth)
        raise Unsound(Reason.REFERENCE_FAILS, text)


def _unwidened(bound: Bound) -> Bound:
    plain = copy.copy(bound)
    plain.tolerance = bound.least_tolerance
    return plain


def _repeats(got: torch.Tensor, expected: Expected, bound: Bound) -> bool:
    # Noise counts as the reference's own error, and has widened the bound enough to hide in it.
    return _passes(got, Expected(expected.reference, expected.reference), _unwidened(bound))


def _passes(got: torch.Tensor, expected: Expected, bound: Bound) -> bool:
    reference = expected.reference
    return (got.shape, got.dtype) == (reference.shape, reference.dtype) and bound.passes(got, expected)


def right_outputs(task: Task, shortcut: Shortcut, draw: Draw) -> set[int]:
    try:
        answer: Sequence[torch.Tensor] = shortcut.answer(draw)
    except Rejection:
        # Rounding broke the reference, as it may a factorization. Such a shortcut does not pass.
        return set()
    return task.right_parts(answer, draw)


def _sample(arguments: Arguments) -> list[bytes]:
    samples = [arguments.skeleton]
    for tensor in arguments.tensors:
        sample = tensor.reshape(-1)[:: tensor.numel() // SAMPLED_INPUT_ELEMENTS + 1]
        samples.append(sample.clone(memory_format=torch.contiguous_format).view(torch.uint8).cpu().numpy().tobytes())
    return samples
