"""Whether an output is right, and how accurate it is. docs/scoring.md gives the reasons for the figures."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch

from kerneljudge.judge.problem.model import Allclose, Precision
from kerneljudge.judge.runtime.device_runtime import runtime_of

TOLERANCES = {
    Precision.FP64: 1e-10,
    Precision.FP32: 1e-4,
    Precision.TF32: 5e-3,
    Precision.FP16: 5e-3,
    Precision.BF16: 3e-2,
    Precision.FP8: 0.25,
    Precision.EXACT: 0.0,
}
PRECISIONS = {
    torch.float64: Precision.FP64,
    torch.float32: Precision.FP32,
    torch.float16: Precision.FP16,
    torch.bfloat16: Precision.BF16,
}
# The largest of 10^8 normal errors is about 7 times their mean, so this lets a sum in another order be 4 times worse.
REFERENCE_ERROR_FACTOR = 32
# Past a threshold or an argmax, a few elements of the reference are wholly off. They must not widen the bound for all.
OUTLIER_FACTOR = 100
# However badly a problem is conditioned, zeros must not pass.
WIDEST_TOLERANCE = 0.25
# A mask's filler, such as -1e4 or -1e9, is no less than the first, and the second times all other values.
SMALLEST_FILLER = 5e3
FILLER_GAP = 32
# Of a larger output, an even sample of about this many tells the scale.
SAMPLED_ELEMENTS = 1 << 22
PLAIN_ALLCLOSE = Allclose()
CHUNK_ELEMENTS = {"cpu": 1 << 17, "cuda": 1 << 24}


@dataclass(frozen=True)
class Expected:
    reference: torch.Tensor
    truth: torch.Tensor

    def sample(self) -> "Expected":
        if (step := self.reference.numel() // SAMPLED_ELEMENTS) < 8:
            return self
        # A step that divides no dimension, so that every column has its turn.
        while math.gcd(step, self.reference.numel()) > 1:
            step += 1
        reference = self.reference.reshape(-1)[::step].contiguous()
        return Expected(
            reference, reference if self.truth is self.reference else self.truth.reshape(-1)[::step].contiguous()
        )


@dataclass
class Errors:
    """Sums over every checked element."""

    elements: int = 0
    wrong: int = 0
    max_abs: float = 0.0
    sum_abs: float = 0.0
    squared_error: float = 0.0
    squared_truth: float = 0.0
    allclose: bool = True
    # The sums leave out what is NaN, infinite or a mask's filler.
    finite: bool = True
    # Whether the output can be compared element by element. One that only `check_output` accepts cannot.
    comparable: bool = True

    def add(self, other: "Errors") -> None:
        self.elements += other.elements
        self.wrong += other.wrong
        self.max_abs = max(self.max_abs, other.max_abs)
        self.sum_abs += other.sum_abs
        self.squared_error += other.squared_error
        self.squared_truth += other.squared_truth
        self.allclose &= other.allclose
        self.finite &= other.finite
        self.comparable &= other.comparable

    def accuracy(self, dtype: torch.dtype) -> float:
        """Correct decimal digits, up to those that the type holds."""
        holds = dtype if dtype.is_floating_point or dtype.is_complex else torch.float64
        most = -math.log10(torch.finfo(holds).eps / 2)
        if not self.squared_error:
            return most
        relative = math.sqrt(self.squared_error / self.squared_truth) if self.squared_truth else math.inf
        return min(most, -math.log10(relative)) if 0 < relative < 1 else 0.0


class Bound:
    """How far one output may be off: `tolerance * max(|truth|, scale)`, from the truth or from the reference."""

    def __init__(
        self,
        dtype: torch.dtype,
        precision: Precision | None,
        allclose: Allclose | None,
        tolerance: float | None = None,
        matching: float = 1.0,
    ) -> None:
        real = dtype.to_real() if dtype.is_complex else dtype
        self.dtype = dtype
        self.precision = precision or PRECISIONS.get(real, Precision.FP8)
        if not real.is_floating_point:
            self.precision = Precision.EXACT
        self.allclose = allclose
        self.stated = tolerance is not None and self.precision is not Precision.EXACT
        self.least_tolerance = tolerance if self.stated and tolerance is not None else TOLERANCES[self.precision]
        self.tolerance = self.least_tolerance
        self.matching = matching
        # Below this the type's steps stop shrinking.
        self.scale = torch.finfo(real).smallest_normal if real.is_floating_point else 1.0
        self._filler_from = math.inf

    def calibrate(self, expected: Expected) -> None:
        self.take_scale(expected)
        self.widen(expected)

    def take_scale(self, expected: Expected) -> None:
        """Only ever widens, so that a single sum that happens to be near zero does not set the scale."""
        if self.precision is Precision.EXACT or not expected.truth.numel():
            return
        filler_from = _filler_from(expected.truth)
        size, _ = _mean_magnitude(expected.truth, filler_from)
        if filler_from < math.inf:
            # The rest may be only what rounding left of large terms.
            size = max(size, 1.0)
        self.scale = max(self.scale, size)
        filler_from = min(self._filler_from, filler_from)
        # A few large values can lie that far apart by chance, which the other draws show.
        self._filler_from = filler_from if filler_from > FILLER_GAP / 4 * self.scale else math.inf

    def widen(self, expected: Expected) -> None:
        if not self.stated:
            self.tolerance = max(self.tolerance, self.tolerance_for(expected, of_rounding=True))

    def tolerance_for(self, expected: Expected, *, of_rounding: bool = False) -> float:
        """What the reference's distance from the truth would ask for. An element that has no digit in common with the
        truth, such as one of the other sign, is no sign `of_rounding`."""
        if self.precision is Precision.EXACT or expected.truth is expected.reference or not expected.truth.numel():
            return 0.0
        outlier, error = OUTLIER_FACTOR * TOLERANCES[self.precision], 0.0
        # The last rounding has a limit. Only other errors have a long tail.
        covers_last_rounding = 2 * torch.finfo(self.dtype).eps <= TOLERANCES[self.precision]
        for reference, truth in _chunks(expected.reference, expected.truth):
            wide_reference, wide_truth = reference.double(), self._without_filler(truth.double())
            distance, size = (wide_reference - wide_truth).abs_(), wide_truth.abs()
            if covers_last_rounding:
                distance.masked_fill_(wide_reference == truth.to(reference.dtype).double(), 0)
            if of_rounding:
                distance = distance.where(distance <= WIDEST_TOLERANCE * size, 0)
            error += _finite(distance / size.clamp_min_(self.scale)).clamp_max_(outlier).sum().item()
        _, count = _mean_magnitude(expected.truth, self._filler_from)
        return min(REFERENCE_ERROR_FACTOR * error / count, WIDEST_TOLERANCE)

    def compare(self, got: torch.Tensor, expected: Expected, *, whole: bool = True) -> Errors:
        """Unless `whole`, the figures of an output that is wrong cover only its start."""
        if errors := self._compare_at_once(got, expected):
            return errors
        errors = Errors()
        for chunk in _chunks(got, expected.reference, expected.truth):
            errors.add(self._compare_chunk(*chunk))
            if errors.wrong and not whole and self.matching == 1:
                break
        if errors.wrong and self.matching < 1 and self.passes(got, expected):
            errors.wrong = 0
        return errors

    def passes(self, got: torch.Tensor, expected: Expected) -> bool:
        if self._compare_at_once(got, expected):
            return True
        spare = int((1 - self.matching) * _flat(got).numel() + 1e-9) if self.matching < 1 else 0
        for chunk in _chunks(got, expected.reference, expected.truth):
            if (wrong := self._wrong(*chunk)).any():
                spare -= int(wrong.sum())
                # The share is for rounding, not for elements that were never written.
                if spare < 0 or (wrong & ~chunk[0].double().isfinite()).any():
                    return False
        return True

    def wrong_elements(self, got: torch.Tensor, expected: Expected) -> torch.Tensor:
        wrong = torch.cat([self._wrong(*chunk) for chunk in _chunks(got, expected.reference, expected.truth)])
        return wrong.view(*got.shape, 2).any(-1) if got.is_complex() else wrong.view(got.shape)

    def _compare_at_once(self, got: torch.Tensor, expected: Expected) -> Errors | None:
        """The usual case, in one pass over the memory: all elements are finite, and near the truth."""
        if self.allclose or self.precision is Precision.EXACT or self._filler_from < math.inf:
            return None
        got, reference, truth = map(_flat, (got, expected.reference, expected.truth))
        figures = runtime_of(got.device.type).error_figures(got, reference, truth, self.scale, PLAIN_ALLCLOSE.rtol)
        if not figures or not math.isfinite(sum(figures)) or figures[0] > self.tolerance:
            return None
        _, allclose_excess, max_abs, sum_abs, squared_error, squared_truth = figures
        allclose = allclose_excess <= PLAIN_ALLCLOSE.atol
        return Errors(got.numel(), 0, max_abs, sum_abs, squared_error, squared_truth, allclose)

    def _compare_chunk(self, got: torch.Tensor, reference: torch.Tensor, truth: torch.Tensor) -> Errors:
        wide, wide_reference, wide_truth = got.double(), reference.double(), self._without_filler(truth.double())
        error, distance = (wide - wide_truth).abs_(), (wide - wide_reference).abs_()
        figures = self._figures(error, distance, wide_reference, wide_truth)
        # The usual case needs no look at single elements: all are finite, and near the truth.
        plainly_right = self.allclose is None and self.precision is not Precision.EXACT
        finite = math.isfinite(sum(figures))
        if not finite:
            plainly_right = False
            figures = self._figures(*map(_finite, (error, distance, wide_reference, wide_truth)))
        worst, allclose_excess, max_abs, sum_abs, squared_error, squared_truth = figures
        wrong = 0 if plainly_right and worst <= self.tolerance else int(self._wrong(got, reference, truth).sum())
        allclose = allclose_excess <= PLAIN_ALLCLOSE.atol and (plainly_right or _same_gaps(wide, wide_reference))
        return Errors(got.numel(), wrong, max_abs, sum_abs, squared_error, squared_truth, allclose, finite)

    def _without_filler(self, truth: torch.Tensor) -> torch.Tensor:
        """Like an infinity, it must be right and says nothing of the accuracy."""
        return truth if self._filler_from == math.inf else truth.where(truth.abs() < self._filler_from, math.inf)

    def _figures(
        self, error: torch.Tensor, distance: torch.Tensor, reference: torch.Tensor, truth: torch.Tensor
    ) -> list[float]:
        figures = (
            (error / truth.abs().clamp_min_(self.scale)).max(),
            torch.sub(distance, reference.abs(), alpha=PLAIN_ALLCLOSE.rtol).max(),
            distance.max(),
            distance.sum(),
            # Not a norm, whose kernels take a twentieth of a second to load on a GPU.
            (error * error).sum(),
            (truth * truth).sum(),
        )
        return torch.stack(figures).tolist()

    def _wrong(self, got: torch.Tensor, reference: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        if not got.is_floating_point():
            if self.allclose and self.allclose.atol >= 1:
                return (got.double() - reference.double()).abs_() > self.allclose.atol
            # Not through float64, which cannot tell large integers apart.
            return (got != reference) & (got != truth.to(got.dtype))
        rounded_truth = truth.to(got.dtype).double()
        got, reference, truth = got.double(), reference.double(), truth.double()
        if self.allclose:
            return ~torch.isclose(got, reference, self.allclose.rtol, self.allclose.atol, equal_nan=True)
        near = self._near(got, truth) | self._near(got, reference)
        return ~(near | (got == reference) | (got == rounded_truth) | (got.isnan() & reference.isnan()))

    def _near(self, got: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
        return (got - right).abs_() <= _finite(right).abs_().clamp_min_(self.scale).mul_(self.tolerance)


def _filler_from(truth: torch.Tensor) -> float:
    """The least magnitude of a mask's filler, which would else set the scale for the values that matter."""
    largest = max(each.max().item() for each in _magnitudes(truth))
    if largest < SMALLEST_FILLER:
        return math.inf
    # Two masks may have been added up.
    start = largest / 4
    rest = max(each.where(each < start, 0).max().item() for each in _magnitudes(truth))
    return start if 0 < rest < largest / FILLER_GAP else math.inf


def _mean_magnitude(truth: torch.Tensor, below: float) -> tuple[float, int]:
    """And how many elements count for it. Zeros do not, or a sparse output's sums would have no room for rounding."""
    total, count = 0.0, 0
    for each in _magnitudes(truth):
        counted = each.where(each < below, 0)
        total, count = total + counted.sum().item(), count + int((counted > 0).sum())
    return (total / count, count) if count else (0.0, truth.numel())


def _magnitudes(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    return (_finite(chunk.double()).abs_() for (chunk,) in _chunks(tensor))


def _same_gaps(got: torch.Tensor, reference: torch.Tensor) -> bool:
    """Whether all that is not finite is the same infinity in both."""
    return bool(((got == reference) | (got.isfinite() & reference.isfinite())).all())


def _finite(values: torch.Tensor) -> torch.Tensor:
    return values.nan_to_num(0.0, 0.0, 0.0)


def _flat(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor)
    return tensor.reshape(-1).view(torch.uint8) if tensor.dtype is torch.bool else tensor.reshape(-1)


def _chunks(*tensors: torch.Tensor) -> Iterator[tuple[torch.Tensor, ...]]:
    """Pieces small enough for the cache on a CPU, and for the spare memory on a GPU."""
    if tensors[0].numel():
        size = CHUNK_ELEMENTS[tensors[0].device.type]
        yield from zip(*(_flat(tensor).split(size) for tensor in tensors), strict=True)
