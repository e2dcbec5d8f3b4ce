"""Medians and their intervals, by the bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000


def steady_median(samples: ArrayLike, jitter: float) -> NDArray[np.float64]:
    """Along the last axis, with the clock's jitter averaged out. It is never further than half of that from the
    plain median, and is as steady as one of half as many samples again."""
    values = np.asarray(samples, dtype=np.float64)
    middle = np.median(values, axis=-1, keepdims=True)
    return np.asarray(values.clip(middle - jitter, middle + jitter).mean(axis=-1) if jitter else middle[..., 0])


@dataclass(frozen=True)
class Estimate:
    """A positive figure, and the logarithms of what other runs might have given."""

    value: float
    resampled: NDArray[np.float64]

    @classmethod
    def of_median(cls, samples: Sequence[float], shared_error: float = 0.0, jitter: float = 0.0) -> "Estimate":
        """`shared_error` is the deviation of what all samples of a run have in common, which they cannot show."""
        random = np.random.default_rng()
        median = float(steady_median(samples, jitter))
        medians = steady_median(random.choice(samples, (RESAMPLES, len(samples))), jitter)
        return cls(median, np.log(medians) + random.normal(0, shared_error / median, RESAMPLES))

    @classmethod
    def geometric_mean(cls, estimates: Sequence["Estimate"]) -> "Estimate":
        value = float(np.exp(np.mean([np.log(each.value) for each in estimates])))
        return cls(value, np.mean([each.resampled for each in estimates], axis=0))

    def __truediv__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value / other.value, self.resampled - other.resampled)

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        low, high = np.exp(np.quantile(self.resampled, [(1 - confidence) / 2, (1 + confidence) / 2]))
        return min(float(low), self.value), max(float(high), self.value)


def clearly_differ(first: Sequence[float], second: Sequence[float], share: float) -> bool:
    """Whether two series of the same work differ by more than a share, beyond what their noise explains."""
    low, high = (Estimate.of_median(first) / Estimate.of_median(second)).interval(0.99)
    return low > 1 + share or high < 1 / (1 + share)
