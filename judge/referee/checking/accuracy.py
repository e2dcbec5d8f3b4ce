"""The errors of a run's calls. The truth costs more than all else in a call, so only some calls get it."""

import secrets
from collections.abc import Sequence
from dataclasses import replace

import torch

from kerneljudge.judge.referee.checking.bound import Errors
from kerneljudge.judge.referee.checking.task import Draw, Task, Truth

# Chosen after the call, so a submission cannot be more exact in these than in the others.
AUDIT_ONE_IN = 16
# A slow truth is worked out more rarely, so that a call pays no more than this for it on average.
AUDIT_SECONDS = 0.002
# In the squared distance from the reference.
LIKE_FACTOR = 2.0


class ErrorTally:
    """A call without a truth counts with the error of a call that had one, and lay as far from the reference."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.totals: list[Errors] = []
        # For some calls, the errors against the reference and against the truth.
        self._audits: list[tuple[Sequence[Errors], Sequence[Errors]]] = []
        if own := task.reference_errors:
            self._audits.append(([Errors(squared_truth=each.squared_truth) for each in own], own))

    def add(self, outputs: Sequence[torch.Tensor], draw: Draw, errors: Sequence[Errors]) -> None:
        if not draw.has_truth and self._task.truth is not Truth.REFERENCE:
            errors = self._against_truth(outputs, draw, errors)
        self.totals += [Errors() for _ in errors[len(self.totals) :]]
        for total, each in zip(self.totals, errors, strict=False):
            total.add(each)

    def _against_truth(self, outputs: Sequence[torch.Tensor], draw: Draw, errors: Sequence[Errors]) -> list[Errors]:
        known = next((exact for rough, exact in reversed(self._audits) if _alike(rough, errors)), None)
        one_in = max(AUDIT_ONE_IN, self._task.truth_seconds / AUDIT_SECONDS)
        if known is None or secrets.SystemRandom().random() < 1 / one_in:
            triples = zip(self._task.bounds_for(draw), outputs, self._task.add_truth(draw).expected, strict=True)
            known = [bound.compare(got, expected) for bound, got, expected in triples]
            self._audits.append((errors, known))
        pairs = zip(errors, known, strict=True)
        return [replace(own, squared_error=like.squared_error, squared_truth=like.squared_truth) for own, like in pairs]


def _alike(first: Sequence[Errors], second: Sequence[Errors]) -> bool:
    def close(one: Errors, other: Errors) -> bool:
        low, high = sorted((one.squared_error * other.squared_truth, other.squared_error * one.squared_truth))
        return high <= LIKE_FACTOR * low

    return len(first) == len(second) and all(map(close, first, second))
