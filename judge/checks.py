"""Helpers for a problem's `check_output`. Each returns None if the output is right, and else a sentence.

    from kerneljudge.judge import checks

    def check_output(inputs, output, expected):
        return checks.close(output[0], expected[0]) or checks.up_to_sign(output[1], expected[1], dim=-2)

`tolerance` has the meaning that it has in a manifest. Without it, the type of the tensors sets it.
"""

import math

import torch

from kerneljudge.judge.referee.checking.bound import Bound, Expected
from kerneljudge.judge.referee.checking.diagnosis import WrongOutput
from kerneljudge.judge.text import say

__all__ = ["close", "in_any_order", "sampled_from", "top_k", "up_to_sign"]

# An honest sampler fails one of these tests about once in 10^8 calls.
SAMPLING_DEVIATIONS = 6.0
SAMPLING_BINS = 16


def close(got: torch.Tensor, expected: torch.Tensor, *, tolerance: float | None = None) -> str | None:
    """The judge's usual bound."""
    if got.shape != expected.shape:
        return f"The shape is {list(got.shape)}, and must be {list(expected.shape)}."
    bound, right = Bound(got.dtype, None, None, tolerance), Expected(expected.to(got.dtype), expected)
    bound.take_scale(right)
    if bound.passes(got, right):
        return None
    wrong = WrongOutput(0, got, right, bound, say("the output"))
    return wrong.summary(wrong.mismatch()).text


def up_to_sign(got: torch.Tensor, expected: torch.Tensor, *, dim: int, tolerance: float | None = None) -> str | None:
    """Each vector along `dim` may have either sign, or any phase if it is complex. For eigenvectors, `dim` is -2."""
    overlap = (got.conj() * expected).sum(dim, keepdim=True).sgn()
    return close(got * overlap.where(overlap != 0, 1), expected, tolerance=tolerance)


def in_any_order(
    got: torch.Tensor, expected: torch.Tensor, *, dim: int = -1, tolerance: float | None = None
) -> str | None:
    """The values along `dim` may come in any order."""
    complaint = close(got.sort(dim).values, expected.sort(dim).values, tolerance=tolerance)
    return complaint and f"After sorting: {complaint}"


def top_k(
    scores: torch.Tensor,
    indices: torch.Tensor,
    values: torch.Tensor | None = None,
    *,
    dim: int = -1,
    largest: bool = True,
    ordered: bool = True,
    tolerance: float = 0.0,
) -> str | None:
    """Any choice among equal scores is right. Give a tolerance if the submission computes the scores itself."""
    if ((indices < 0) | (indices >= scores.shape[dim])).any():
        return "An index is out of range."
    if (indices.sort(dim).values.diff(dim=dim) == 0).any():
        return "An index occurs twice."
    chosen, best = scores.gather(dim, indices.long()), scores.topk(indices.shape[dim], dim, largest).values
    if values is not None and (complaint := close(values, chosen.to(values.dtype), tolerance=tolerance)):
        return f"The values are not the scores at the indices. {complaint}"
    complaint = close(chosen if ordered else chosen.sort(dim, descending=largest).values, best, tolerance=tolerance)
    return complaint and f"The indices are not those of the top scores{', in order' * ordered}. {complaint}"


def sampled_from(probabilities: torch.Tensor, samples: torch.Tensor) -> str | None:
    """One or more independent samples for each row of probabilities. It needs some thousands in all to tell much."""
    rows = probabilities.double().reshape(-1, probabilities.shape[-1])
    rows, samples = rows / rows.sum(1, keepdim=True), samples.reshape(len(rows), -1).long()
    if ((samples < 0) | (samples >= rows.shape[1])).any():
        return "A sample is out of range."
    own = rows.gather(1, samples)
    if (own == 0).any():
        return "A sample has a probability of zero."
    # In any order of the choices, a right sample falls evenly into the cumulative probability. The second order,
    # by probability, shows a sampler that is too greedy.
    for order in (torch.arange(rows.shape[1], device=rows.device).expand_as(rows), rows.argsort(1)):
        cumulative = torch.empty_like(rows).scatter_(1, order, rows.gather(1, order).cumsum(1))
        positions = (cumulative.gather(1, samples) - own * torch.rand_like(own)).reshape(-1)
        edges = torch.arange(1, SAMPLING_BINS, device=rows.device) / SAMPLING_BINS
        distance = ((positions[:, None] < edges).double().mean(0) - edges).abs().max()
        if distance > SAMPLING_DEVIATIONS * 0.55 / math.sqrt(len(positions)):
            return "The samples do not follow the probabilities."
    return None
