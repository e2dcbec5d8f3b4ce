"""Elements that rounding moves far: across a step, such as a threshold or an argmax, or where large terms cancel.

Two right programs can differ there by more than the bound. Such an element is right if the reference gets as far once
its inputs are perturbed by about their own rounding.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence

import torch

from kerneljudge.judge.problem.model import Precision
from kerneljudge.judge.referee.checking.bound import PRECISIONS, TOLERANCES, Bound, Errors, Expected
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Draw, Task
from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.tensors import elements_at, kept_in_range

LARGEST_SHARE = 0.01
# Of a small output. Two neighbours that change places are wrong twice.
FEW_ELEMENTS = 4
PERTURBATION_IN_TOLERANCES = 0.1
# The search ends unless so many explain half of what is left. Three pairs in four cross a step that is near enough.
PERTURBATIONS_TO_HALVE = 24


class _Doubt:
    """The wrong elements of one output that no perturbation has explained yet."""

    def __init__(self, bound: Bound, got: torch.Tensor, expected: Expected) -> None:
        self._bound = bound
        self._got = got
        self._expected = expected
        self._places = bound.wrong_elements(got, expected).reshape(-1).nonzero().squeeze(1)

    def __len__(self) -> int:
        return len(self._places)

    def is_unmoved(self, other: torch.Tensor) -> bool:
        return bool(self) and other.shape == self._got.shape and self._bound.passes(other, self._expected)

    def explain(self, perturbed: torch.Tensor) -> None:
        if not self or perturbed.shape != self._got.shape:
            return
        tensors = self._got, perturbed, self._expected.reference, self._expected.truth
        got, other, reference, truth = (elements_at(each, self._places) for each in tensors)
        jumped = self._bound.wrong_elements(other, Expected(reference, truth))
        reached = ~self._bound.wrong_elements(got, Expected(other, other))
        if got.is_floating_point():
            reached |= (got.double() - reference.double()) * (other.double() - got.double()) >= 0
        # A perturbation out of a function's domain excuses nothing.
        explained = jumped & reached & other.to(torch.complex128).isfinite()
        self._places = self._places[~explained]


def explained_by_rounding(
    task: Task, outputs: Sequence[torch.Tensor], draw: Draw, errors: Sequence[Errors] = ()
) -> bool:
    """`errors` are those that `Task.compare` found, if they are at hand."""
    if draw.complaint or task.precision is Precision.EXACT or any(bound.allclose for bound in task.bounds):
        return False
    checked = task.checked_parts(draw)
    # What `check_output` has accepted is in no doubt.
    outputs = [*(expected.reference for expected in draw.expected[:checked]), *outputs[checked:]]
    triples = list(zip(task.bounds_for(draw), outputs, draw.expected, strict=True))
    for got, each in zip(outputs, errors or itertools.starmap(Bound.compare, triples), strict=True):
        if each.wrong > max(FEW_ELEMENTS, LARGEST_SHARE * got.numel()):
            return False
    # A reference that fails on other inputs, or has no room for them, excuses nothing.
    with contextlib.suppress(Rejection, torch.OutOfMemoryError):
        return _all_explained(task, draw.arguments, [_Doubt(*triple) for triple in triples])
    return False


def _all_explained(task: Task, arguments: Arguments, doubts: list[_Doubt]) -> bool:
    shares = [_perturbation_share(tensor, task.precision) for tensor in arguments.tensors]
    if not any(shares) or any(map(_Doubt.is_unmoved, doubts, task.run_reference(_in_same_order(arguments, shares)))):
        return False
    doubted = sum(map(len, doubts))
    if _search(task, _perturbations(arguments, shares), doubts):
        return True
    # An input's largest or smallest value can lie at a step too. To leave the range is a risk, so it needs this sign.
    mostly_explained = sum(map(len, doubts)) <= doubted / 2
    return mostly_explained and _search(task, _perturbations(arguments, shares, widened=True), doubts)


def _search(task: Task, perturbations: Iterator[Arguments], doubts: list[_Doubt]) -> bool:
    before = math.inf
    while (left := sum(map(len, doubts))) <= before / 2:
        before = left
        for perturbed in itertools.islice(perturbations, PERTURBATIONS_TO_HALVE):
            for doubt, output in zip(doubts, task.run_reference(perturbed), strict=False):
                doubt.explain(output)
            if not any(doubts):
                return True
    return False


def _perturbation_share(tensor: torch.Tensor, precision: Precision | None) -> float:
    """Whole numbers are labels, counts or masks, which nothing has rounded."""
    if tensor.dtype not in PRECISIONS or torch.equal(tensor, tensor.round()):
        return 0.0
    return max(
        PERTURBATION_IN_TOLERANCES * TOLERANCES[precision or PRECISIONS[tensor.dtype]], torch.finfo(tensor.dtype).eps
    )


def _perturbations(arguments: Arguments, shares: list[float], *, widened: bool = False) -> Iterator[Arguments]:
    generator = torch.Generator(arguments.tensors[0].device)

    def perturbed(tensor: torch.Tensor, share: float) -> torch.Tensor:
        noise = torch.empty_like(tensor).normal_(generator=generator)
        return kept_in_range(noise.mul_(tensor).mul_(share).add_(tensor), tensor, widened=widened)

    for seed in itertools.count():
        for sign in (1, -1):
            generator.manual_seed(seed)
            pairs = zip(arguments.tensors, shares, strict=True)
            yield Arguments(arguments.skeleton, [perturbed(each, sign * by) if by else each for each, by in pairs])


def _in_same_order(arguments: Arguments, shares: list[float]) -> Arguments:
    """Other values that compare as these do. A sort or an argmax of them rounds nothing, and gives the same indices."""
    pairs = list(zip(arguments.tensors, shares, strict=True))
    middle = next(each for each, share in pairs if share).abs().nanmean().item()
    halved = [each.where(each.abs() >= middle, each / 2) if share else each for each, share in pairs]
    return Arguments(arguments.skeleton, halved)
