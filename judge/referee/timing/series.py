"""When a series of calls is long enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

FEWEST_SAMPLES = 3


@dataclass(frozen=True, kw_only=True)
class SeriesLength:
    """A series ends early only because of its median, which is its score. So nothing that a submission does outside
    the clock buys it fewer checks, and a fast time always rests on many checked calls."""

    most: int
    # It may end with `fewest` calls or more, once they have taken this long on the clock.
    seconds: float
    fewest: int
    # A slow submission that is right gets fewer still, and not a time limit that the judge used up.
    longest_seconds: float
    # What the referee itself spends on each call.
    overhead_seconds: float = 0.0

    def is_reached(self, times_us: Sequence[float]) -> bool:
        if (count := len(times_us)) < FEWEST_SAMPLES:
            return False
        on_clock = count * median(times_us) / 1e6
        if count >= self.most or on_clock >= self.longest_seconds:
            return True
        return count >= self.fewest and on_clock + count * self.overhead_seconds >= self.seconds
