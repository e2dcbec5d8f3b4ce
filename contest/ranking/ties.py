"""Who shares a rank. No database here.

"Within noise of each other" is not transitive: a chain of near neighbours would tie the fastest with the slowest.
So a tier is the fastest entry not yet placed, and those right behind it whose interval overlaps that entry's.
"""

import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter
from typing import NamedTuple

from kerneljudge.contest.tables.rankings import Tier
from kerneljudge.judge.device import DeviceKind


class Timing(NamedTuple):
    time_us: float
    low_us: float
    high_us: float


# A `Timing`, or a plain tuple in its order.
Figures = tuple[float, ...]


@dataclass(frozen=True)
class Noise:
    """Bounds on the half width of an interval, as a share of its time."""

    # An interval knows only its own run, and two runs of one kernel differ by more.
    least: float
    # Or a kernel could be erratic on purpose, to tie with faster ones.
    most: float

    def widen(self, timing: Timing) -> Timing:
        time, low, high = timing
        return Timing(time, min(low, time / (1 + self.least)), max(high, time * (1 + self.least)))

    def narrow(self, timing: Timing) -> Timing:
        time, low, high = timing
        return Timing(time, max(low, time / (1 + self.most)), min(high, time * (1 + self.most)))


NOISE = {DeviceKind.CUDA: Noise(least=0.005, most=0.03), DeviceKind.CPU: Noise(least=0.05, most=0.2)}
_TOP = Tier(-math.inf, 0)


def time_tiers(timings: Iterable[Figures], noise: Noise) -> tuple[Tier, ...]:
    tiers: list[Tier] = []
    reach, previous, ordered = -math.inf, None, sorted(timings)
    for ahead, (time_us, low_us, _) in enumerate(ordered):
        if time_us != previous and time_us > reach and max(low_us, time_us / (1 + noise.most)) > reach:
            tiers.append(Tier(time_us, ahead))
            # Of equal times the widest speaks for them all.
            widest = ordered[bisect_right(ordered, (time_us, low_us, math.inf), ahead) - 1]
            reach = noise.narrow(Timing._make(widest)).high_us
        previous = time_us
    return tuple(tiers)


def mend_time_tiers(
    tiers: tuple[Tier, ...],
    changed_us: Iterable[float],
    between: Callable[[float, float], Iterable[Figures]],
    noise: Noise,
) -> tuple[Tier, ...]:
    """What `time_tiers` gives after entries came or went at these times. `between` includes both its ends.

    A tier depends on nothing before its leader. So if the next tier's leader still leads, those behind it only move.
    """
    keys = attrgetter("key")
    for time_us in sorted(changed_us):
        start, end = bisect_left(tiers, time_us, key=keys) - 1, bisect_right(tiers, time_us, key=keys)
        first, before, after = (tiers[start], tiers[:start], tiers[end:]) if start >= 0 else (_TOP, (), tiers[end:])
        anew = _moved(time_tiers(between(first.key, after[0].key), noise), first.ahead) if after else ()
        if not anew or anew[-1].key != after[0].key:
            return before + _moved(time_tiers(between(first.key, math.inf), noise), first.ahead)
        tiers = before + anew + _moved(after[1:], anew[-1].ahead - after[0].ahead)
    return tiers


def exact_tiers(keys: Iterable[float]) -> tuple[Tier, ...]:
    """Only equal keys tie."""
    return _tiers_of_sizes(Counter(keys))


def mend_exact_tiers(tiers: Sequence[Tier], total: int, gone: float | None, come: float) -> tuple[Tier, ...]:
    """What `exact_tiers` gives after one of `total` keys went, if any did, and one came."""
    ends = [*(tier.ahead for tier in tiers[1:]), total]
    sizes = Counter({tier.key: end - tier.ahead for tier, end in zip(tiers, ends, strict=False)})
    sizes[come] += 1
    return _tiers_of_sizes(sizes if gone is None else sizes - Counter([gone]))


def _tiers_of_sizes(sizes: Counter[float]) -> tuple[Tier, ...]:
    keys = sorted(sizes)
    return tuple(map(Tier, keys, accumulate((sizes[key] for key in keys), initial=0)))


def _moved(tiers: tuple[Tier, ...], places: int) -> tuple[Tier, ...]:
    return tuple(Tier(tier.key, tier.ahead + places) for tier in tiers) if places else tiers


@dataclass(frozen=True)
class Rank:
    rank: int
    tied: bool
    # The key of the first in the tier.
    leading_key: float


def place_of(key: float, tiers: Sequence[Tier], total: int) -> Rank:
    """Ranks go 1, 1, 3."""
    index = bisect_right(tiers, key, key=lambda tier: tier.key) - 1
    tier = tiers[index]
    end = tiers[index + 1].ahead if index + 1 < len(tiers) else total
    return Rank(tier.ahead + 1, end - tier.ahead > 1, tier.key)


def tier_at(position: int, tiers: Sequence[Tier]) -> Tier:
    """The tier of the entry that has this many ahead of it."""
    return tiers[bisect_right(tiers, position, key=lambda tier: tier.ahead) - 1]
