"""Where a wrong output is wrong, and the likely cause. Nothing here reveals a seed."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from kerneljudge.judge.bits import same_bits
from kerneljudge.judge.problem.model import Precision
from kerneljudge.judge.referee.checking.bound import TOLERANCES, Bound, Expected
from kerneljudge.judge.result import Mismatch
from kerneljudge.judge.runtime.buffer import POISON
from kerneljudge.judge.runtime.tensors import describe, elements_at
from kerneljudge.judge.text import Text, say

MAP_CELLS = 32
# Enough to tell a pattern, and small beside an output of many gigabytes.
EXAMINED_ELEMENTS = 1 << 22
FEWEST_FOR_A_PATTERN = 256
# bfloat16 has 8 bits, so a few of its roundings stay under this for most elements.
USUAL_BF16_ERROR = 0.01


class WrongOutput:
    def __init__(
        self, number: int, got: torch.Tensor, expected: Expected, bound: Bound, label: Text | None = None
    ) -> None:
        self._label = label or say("output $number", number=number)
        self._number = number
        self._got = torch.atleast_1d(got.contiguous())
        self._truth = torch.atleast_1d(expected.truth)
        self._shape = tuple(got.shape)
        self._description = describe(got)
        self._bound = bound
        self._wrong = torch.atleast_1d(bound.wrong_elements(got, expected))
        self._count = _count(self._wrong)
        self._examined = _first_positions(self._wrong)
        self._values = _real(elements_at(self._got, self._examined))
        self._true_values = _real(elements_at(self._truth, self._examined))
        self._errors = (self._values - self._true_values).abs() / self._true_values.abs().clamp_min(bound.scale)

    def mismatch(self) -> Mismatch:
        worst = int(self._examined[self._errors.nan_to_num(math.inf, math.inf).argmax()])
        return Mismatch(
            output=self._number,
            shape=self._shape,
            wrong=self._count,
            total=self._got.numel(),
            index=tuple(int(each) for each in np.unravel_index(worst, self._shape)),
            got=_number(self._got.reshape(-1)[worst]),
            expected=_number(self._truth.reshape(-1)[worst]),
            map=self._map(),
        )

    def summary(self, mismatch: Mismatch) -> Text:
        return say(
            "$wrong of $total elements ($share) of $part ($tensor) are wrong. "
            "The worst is at index $index: got $got, expected $expected.",
            wrong=f"{mismatch.wrong:,}",
            total=f"{mismatch.total:,}",
            share=f"{100 * mismatch.wrong / mismatch.total:.3g}%",
            part=self._label,
            tensor=self._description,
            index=list(mismatch.index),
            got=mismatch.got,
            expected=mismatch.expected,
        )

    def causes(self, inputs: Sequence[torch.Tensor]) -> list[Text]:
        return [cause for cause in (self._cause_in_values(inputs), self._cause_in_places()) if cause]

    def _cause_in_values(self, inputs: Sequence[torch.Tensor]) -> Text | None:
        if (elements_at(self._got, self._examined).view(torch.uint8) == POISON).all():
            return say("The wrong elements were never written: they still hold the filler that the judge put there.")
        if not self._values.isfinite().any():
            return say("They are NaN or infinite: look for an overflow, a division by zero or memory that is not set.")
        if not self._values.any():
            return say("They are all zero: the kernel may not have run, or not have reached them.")
        alike = (each for each in inputs if (each.shape, each.dtype) == (self._got.shape, self._got.dtype))
        if any(same_bits(each, self._got) for each in alike):
            return say("The output is an input, unchanged.")
        ratios = self._values / self._true_values
        factor = ratios.median().item()
        if self._count > 8 and factor != 1 and ((ratios - factor).abs() < 0.01 * abs(factor - 1)).all():
            return say("They are $factor times the right values: check a scale or a divisor.", factor=f"{factor:.5g}")
        if self._bound.precision is Precision.EXACT:
            return None
        if (dimension := self._repeating_dimension()) is not None:
            return say(
                "The same errors repeat along dimension $dimension, so they are not random rounding: look for a "
                "missing bias or other term, or a weight that was rounded.",
                dimension=dimension,
            )
        if self._errors.max() < 2 * TOLERANCES[Precision.BF16] and self._errors.median() < USUAL_BF16_ERROR:
            return say(
                "The errors are small, as from a lower precision (fp16, bf16, TF32) or an approximate function. "
                "This problem asks for $precision.",
                precision=self._bound.precision,
            )
        return None

    def is_explained_by(self, mask: torch.Tensor) -> bool:
        """A mask may cover nearly everything, so what lies outside it must also be mostly right."""
        outside = _count(self._wrong & ~mask)
        return outside <= 0.1 * self._count and outside <= _count(~mask) / 2

    def _repeating_dimension(self) -> int | None:
        """One in which the errors of neighbours are alike. Those of rounding have nothing to do with each other."""
        rows = max(2, EXAMINED_ELEMENTS // self._got[0].numel())
        if self._count < FEWEST_FOR_A_PATTERN or self._count < self._got.numel() / 4:
            return None
        errors = (_real(self._got[:rows]) - _real(self._truth[:rows])).nan_to_num(0.0, 0.0, 0.0)
        for dimension, size in enumerate(errors.shape):
            first, second = errors.narrow(dimension, 0, size - 1), errors.narrow(dimension, 1, size - 1)
            if size > 1 and (first * second).mean() > 0.4 * errors.square().mean():
                return dimension
        return None

    def _cause_in_places(self) -> Text | None:
        total, first = self._wrong.numel(), int(self._examined[0])
        if self._count == 1 or self._count == total:
            return None
        if first and self._count > 0.9 * (total - first) and first >= total / 100:
            return say(
                "Only the last $count elements are wrong: check the grid's size and the tail of the loop.",
                count=f"{total - first:,}",
            )
        for dimension, size in enumerate(self._wrong.shape):
            others = [each for each in range(self._wrong.dim()) if each != dimension]
            touched = (self._wrong.any(others) if others else self._wrong).nonzero()
            low, high = int(touched[0]), int(touched[-1])
            if low == high and size > 1:
                return say(
                    "All of them have index $index in dimension $dimension: one row or column is wrong.",
                    index=low,
                    dimension=dimension,
                )
            if low and high == size - 1 and len(touched) == size - low and self._count > 8:
                return say(
                    "All of them have an index of $index or more in dimension $dimension, whose size is $size: "
                    "check the tail of that dimension.",
                    index=low,
                    dimension=dimension,
                    size=size,
                )
        return None

    def _map(self) -> tuple[tuple[float, ...], ...]:
        grid = self._wrong.reshape(-1, self._wrong.shape[-1])
        bands = grid.tensor_split(min(MAP_CELLS, len(grid)))
        cells = [band.tensor_split(min(MAP_CELLS, band.shape[1]), dim=1) for band in bands]
        counts = torch.stack([torch.stack([cell.count_nonzero() for cell in row]) for row in cells]).tolist()
        return tuple(
            tuple(float(f"{count / cell.numel():.2g}") for count, cell in zip(row_counts, row, strict=True))
            for row_counts, row in zip(counts, cells, strict=True)
        )


def _count(wrong: torch.Tensor) -> int:
    return sum(int(piece.count_nonzero()) for piece in wrong.reshape(-1).split(EXAMINED_ELEMENTS * 16))


def _first_positions(wrong: torch.Tensor) -> torch.Tensor:
    found, count = [], 0
    for number, piece in enumerate(wrong.reshape(-1).split(EXAMINED_ELEMENTS)):
        found.append(piece.nonzero().squeeze(1) + number * EXAMINED_ELEMENTS)
        count += len(found[-1])
        if count >= EXAMINED_ELEMENTS:
            break
    return torch.cat(found)


def _real(values: torch.Tensor) -> torch.Tensor:
    return (values.real + values.imag).double() if values.is_complex() else values.double()


def _number(element: torch.Tensor) -> str:
    value = element.item()
    return str(value) if isinstance(value, int) else f"{value:.9g}"
