"""Whether one case is sound. "Would pass" is the referee's own check."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import torch

from kerneljudge.judge.problem.findings import Reason
from kerneljudge.judge.problem.model import Precision
from kerneljudge.judge.referee.checking.bound import WIDEST_TOLERANCE, Bound, Expected
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Draw, Task, Truth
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


def check_reference(task: Task) -> Draw:
    """All that a case which is not timed must meet. There a trivial answer, as for a size of 1, gains nothing."""
    draw = _draw(task)
    again = task.run_reference(draw.arguments)
    if len(again) != len(draw.expected) or not all(map(_repeats, again, draw.expected, task.bounds)):
        text = say(
            "The reference is random, or keeps state: the same input gave two different answers. Draw all random "
            "values in get_inputs or __init__."
        )
        raise Unsound(Reason.RANDOM, text)
    return draw


def check_timed_case(task: Task) -> Character:
    draw = check_reference(task)
    operators = _watch(task, draw.arguments)
    character = Character(
        task.runtime.rough_time_us(partial(task.run_reference, draw.arguments)), not operators.computes
    )
    first_inputs = _sample(draw.arguments)
    small = max(expected.reference.numel() for expected in draw.expected) < SMALL_OUTPUT_ELEMENTS
    affordable = DRAWN_BYTES // max(task.input_bytes + task.output_bytes, 1)
    draws = MOST_DRAWS if small else min(max(affordable, FEWEST_DRAWS), MOST_DRAWS)
    # For each, the outputs that it has always got right. A cheat may use a different one for each output.
    alive = {each: set(range(len(task.bounds))) for each in shortcuts(task, draw, operators.multiplies)}
    inputs_change = False

    for _ in range(draws - 1):
        del draw
        draw = _draw(task)
        inputs_change |= _sample(draw.arguments) != first_inputs
        for shortcut, outputs in alive.items():
            outputs &= _right_outputs(task, shortcut, draw)
        alive = {shortcut: outputs for shortcut, outputs in alive.items() if outputs}
        if len(set().union(*alive.values())) < len(task.bounds):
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


def _draw(task: Task) -> Draw:
    draw = task.draw()
    for expected in draw.expected:
        if bool((expected.reference != expected.reference).any()):
            raise Unsound(Reason.NAN, say("The reference gives NaN. Draw inputs for which it is defined."))
    if len(draw.expected) != len(task.bounds):
        raise Rejection(Verdict.PROBLEM_ERROR, say("The number of the reference's outputs changes from call to call."))
    task.calibrate(draw)
    return draw


def _watch(task: Task, arguments: Arguments) -> Operators:
    operators = Operators()
    with operators:
        try:
            task.run_reference(arguments)
        except Rejection:
            # Some operators, such as torch.cond, refuse to be watched.
            operators.computes = True
    return operators


def _check_truth(task: Task, draw: Draw) -> None:
    def disagrees(bound: Bound, expected: Expected) -> bool:
        # In float64 an argmax may rightly fall elsewhere.
        if bound.precision is Precision.EXACT and task.truth is Truth.PROBLEM:
            return not torch.equal(expected.reference, expected.truth.to(bound.dtype))
        return bound.tolerance >= WIDEST_TOLERANCE > _unwidened(bound).tolerance

    if any(map(disagrees, task.bounds, draw.expected)):
        text = say("The reference is far from $truth, so right answers cannot be told from wrong.", truth=task.truth)
        raise Unsound(Reason.REFERENCE_FAILS, text)


def _unwidened(bound: Bound) -> Bound:
    plain = Bound(bound.dtype, bound.precision, bound.allclose)
    plain.scale = bound.scale
    return plain


def _repeats(got: torch.Tensor, expected: Expected, bound: Bound) -> bool:
    # Noise counts as the reference's own error, and has widened the bound enough to hide in it.
    return _passes(got, Expected(expected.reference, expected.reference), _unwidened(bound))


def _passes(got: torch.Tensor, expected: Expected, bound: Bound) -> bool:
    reference = expected.reference
    return (got.shape, got.dtype) == (reference.shape, reference.dtype) and bound.passes(got, expected)


def _right_outputs(task: Task, shortcut: Shortcut, draw: Draw) -> set[int]:
    try:
        answer: Sequence[torch.Tensor] = shortcut.answer(draw)
    except Rejection:
        # Rounding broke the reference, as it may a factorization. Such a shortcut does not pass.
        return set()
    return {at for at, right in enumerate(map(_passes, answer, draw.expected, task.bounds)) if right}


def _sample(arguments: Arguments) -> list[bytes]:
    samples = [arguments.skeleton]
    for tensor in arguments.tensors:
        sample = tensor.reshape(-1)[:: tensor.numel() // SAMPLED_INPUT_ELEMENTS + 1]
        samples.append(sample.clone(memory_format=torch.contiguous_format).view(torch.uint8).cpu().numpy().tobytes())
    return samples
