"""A case with hardened inputs, and what a few of its draws show."""

import contextlib
import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import torch

from kerneljudge.judge.problem.findings import Reason
from kerneljudge.judge.problem.model import Precision
from kerneljudge.judge.referee.checking.bound import CHUNK_ELEMENTS, OUTLIER_FACTOR, Bound, Expected
from kerneljudge.judge.referee.checking.perturbation import FEW_ELEMENTS, LARGEST_SHARE
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.rounding import OtherRounding
from kerneljudge.judge.referee.checking.task import Draw, Task, Truth
from kerneljudge.judge.referee.hardening.recipes import Recipe, Redrawing
from kerneljudge.judge.referee.hardening.sources import Source
from kerneljudge.judge.referee.soundness.examination import SMALL_OUTPUT_ELEMENTS, right_outputs, watch
from kerneljudge.judge.referee.soundness.shortcuts import Shortcut, shortcuts
from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.tensors import elements_at

DRAWS, DRAWS_OF_SMALL_OUTPUTS = 3, 8
# An honest kernel may be this much less exact than the reference. In 16 bits, most of the error is the type's own.
HEADROOM, HEADROOM_IN_16_BITS = 4.0, 1.5
# How much wider than with the problem's own inputs the tolerance may become.
MOST_WIDENING = 4
# An output's scale is a mean. If a few elements make it this many times a usual one, the rest are hardly checked.
MOST_SKEW = 16.0
SAMPLED_ELEMENTS = 1 << 14
FEWEST_FOR_A_QUARTILE = 64
REDRAWS = 4


class Weakness(IntEnum):
    NONE = 0
    LOWER_PRECISION = 1
    # A shortcut passed in some draws. A verdict may take only two.
    SOMETIMES = 2
    PART_OF_THE_WORK = 3
    NO_WORK = 4


class HardenedTask(Task):
    def __init__(
        self, units: Mapping[Source, float], recipes: Mapping[Source, Recipe], most_gaps: int, *arguments: Any
    ) -> None:
        self.recipes = recipes
        self._units = units
        self._most_gaps = most_gaps
        super().__init__(*arguments)

    def draw(self) -> Draw:
        return self.add_truth(self.quick_draw())

    def quick_draw(self) -> Draw:
        """What the trial did not meet, such as an exact zero under a logarithm, can still happen in a rare draw."""
        for _ in range(REDRAWS):
            if self.is_finite(draw := self.any_draw()):
                return draw
            del draw
        return self.any_draw()

    def any_draw(self) -> Draw:
        return super().quick_draw()

    def is_finite(self, draw: Draw) -> bool:
        return gaps(draw) <= self._most_gaps

    def _draw_plain_inputs(self) -> Arguments:
        with Redrawing(self.module, self._units, self.recipes):
            return super()._draw_plain_inputs()


@dataclass(frozen=True)
class Conditioning:
    # The widest tolerance, in multiples of the least.
    widening: float = 1.0
    # The most elements of one draw that leave an honest kernel too little room.
    tight: int = 0
    # The largest of the outputs' scales, in multiples of a usual element.
    skew: float = 1.0

    def is_as_good_as(self, other: "Conditioning") -> bool:
        is_strict = self.widening <= MOST_WIDENING * other.widening and self.skew <= max(MOST_SKEW, 4 * other.skew)
        return is_strict and self.tight <= 2 * other.tight


@dataclass(frozen=True)
class Trial:
    conditioning: Conditioning
    weakness: Weakness


def gaps(draw: Draw) -> int:
    """How many elements of the inputs and the answer are NaN or infinite."""
    tensors = (*draw.arguments.tensors, *(expected.reference for expected in draw.expected))
    floats = (each for each in tensors if each.is_floating_point() and each.element_size() > 1 and each.numel())
    # A minimum and a maximum take one pass and no memory.
    flawed = (each for each in floats if not torch.stack(each.aminmax()).isfinite().all())
    pieces = (piece for each in flawed for piece in _pieces(each))
    return sum(piece.numel() - int(piece.isfinite().count_nonzero()) for piece in pieces)


def try_out(task: Task) -> Trial | None:
    """None if the reference does not stay finite. It calibrates the task."""
    tight, skew, cheats = 0, 1.0, None
    passed: list[Reason | None] = []
    for _ in range(DRAWS_OF_SMALL_OUTPUTS if task.smallest_output < SMALL_OUTPUT_ELEMENTS else DRAWS):
        draw = task.any_draw() if isinstance(task, HardenedTask) else task.quick_draw()
        if isinstance(task, HardenedTask) and not task.is_finite(draw):
            return None
        task.calibrate(task.add_truth(draw))
        tight = max(tight, _tight_elements(task, draw))
        skew = max(
            [skew, *map(_skew, task.bounds[task.checked_parts(draw) :], draw.expected[task.checked_parts(draw) :])]
        )
        if cheats is None:
            cheats = list(shortcuts(task, draw, watch(task, draw.arguments).multiplies)) if task.case.timed else []
        else:
            passed.append(_crudest_that_passes(task, cheats, draw))
        del draw
    widenings = (bound.tolerance / bound.least_tolerance for bound in task.bounds if bound.least_tolerance)
    return Trial(Conditioning(max(widenings, default=1.0), tight, skew), _weakness(passed))


def _pieces(tensor: torch.Tensor) -> tuple[torch.Tensor, ...]:
    return tuple(tensor.reshape(-1).split(CHUNK_ELEMENTS[tensor.device.type]))


def _crudest_that_passes(task: Task, cheats: list[Shortcut], draw: Draw) -> Reason | None:
    """A cheat may use a different one for each output."""
    right: set[int] = set()
    for cheat in cheats:
        right |= right_outputs(task, cheat, draw)
        if len(right) == len(draw.expected):
            return cheat.reason
    return None


def _weakness(passed: list[Reason | None]) -> Weakness:
    crude = [each for each in passed if each not in (None, Reason.LOWER_PRECISION_PASSES)]
    if len(crude) == len(passed):
        return Weakness.PART_OF_THE_WORK if Reason.PART_OF_INPUT_PASSES in crude else Weakness.NO_WORK
    if crude:
        return Weakness.SOMETIMES
    return Weakness.LOWER_PRECISION if all(passed) else Weakness.NONE


def _skew(bound: Bound, expected: Expected) -> float:
    reference = expected.reference.reshape(-1)
    if bound.precision is Precision.EXACT or bound.allclose or len(reference) < FEWEST_FOR_A_QUARTILE:
        return 1.0
    places = torch.randint(len(reference), (SAMPLED_ELEMENTS,), device=reference.device)
    sizes = elements_at(reference, places).to(torch.complex128).abs()
    sizes = sizes[(sizes > 0) & sizes.isfinite()]
    return bound.scale / sizes.quantile(0.75).item() if len(sizes) else 1.0


def _tight_elements(task: Task, draw: Draw) -> int:
    references, checked = [each.reference for each in draw.expected], task.checked_parts(draw)
    others = [each.truth for each in draw.expected]
    if task.truth is Truth.REFERENCE:
        with contextlib.suppress(Rejection, torch.OutOfMemoryError):
            with OtherRounding(task.precision, task.device):
                again = task.run_reference(draw.arguments)
            if [each.shape for each in again] == [each.shape for each in references]:
                others = again
    rounded = [other.to(reference.dtype) for other, reference in zip(others[:checked], references, strict=False)]
    if task.complaint(rounded, draw):
        return sum(reference.numel() for reference in references[:checked])
    return sum(map(_tight_in_part, task.bounds[checked:], references[checked:], others[checked:]))


def _tight_in_part(bound: Bound, reference: torch.Tensor, other: torch.Tensor) -> int:
    if bound.precision is Precision.EXACT or other is reference or not reference.numel():
        return 0

    def beyond(factor: float) -> int:
        scaled = copy.copy(bound)
        scaled.tolerance *= factor
        if rule := bound.allclose:
            scaled.allclose = replace(rule, rtol=rule.rtol * factor, atol=rule.atol * factor)
        pieces = zip(_pieces(reference), _pieces(other), strict=True)
        return sum(int(scaled.wrong_elements(got, Expected(right, right)).count_nonzero()) for got, right in pieces)

    is_short = bound.precision in (Precision.FP16, Precision.BF16, Precision.FP8)
    tight = beyond(1 / (HEADROOM_IN_16_BITS if is_short else HEADROOM))
    tight -= int((1 - bound.matching) * reference.numel() / 2)
    if 0 < tight <= max(FEW_ELEMENTS, LARGEST_SHARE * reference.numel()) and not bound.allclose:
        # Those that are wholly off lie at a step, such as a threshold, and the check excuses them.
        tight -= beyond(OUTLIER_FACTOR)
    return max(tight, 0)
