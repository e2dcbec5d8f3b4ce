"""A card lowers its clock rate under a heavy load, and raises it again at rest.

A submission could sleep between its calls, outside the clock, and so run faster. So every timed call gets that rest.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

from kerneljudge.judge.platforms.cuda import driver_api

# A warm H200 runs 0.8% slower than a cold one, and no short rest changes that.
RESTED_SHARE = 0.985
# An H200 needs up to 0.13 s after two calls of 12 ms.
REST_FACTOR, LONGEST_REST_SECONDS = 10, 0.5
LOOK_SECONDS = 0.002
# A card that has rested this long in vain is locked to a lower rate, or has grown hot.
GIVING_UP_SECONDS = 1.0


@dataclass
class Throttle:
    # The highest rate that the card has shown, or at first its maker's figure.
    full_megahertz: float = 0.0
    _vain_seconds: float = 0.0

    def observe(self, megahertz: float) -> float:
        self.full_megahertz = max(self.full_megahertz or driver_api.peak_megahertz(), megahertz)
        return megahertz

    def rest(self, read_megahertz: Callable[[], float], busy_seconds: float) -> None:
        """Only time on the clock may count as busy, so that a submission cannot make the judge wait at no cost."""
        started, longest = time.monotonic(), min(REST_FACTOR * max(busy_seconds, 0), LONGEST_REST_SECONDS)
        while (megahertz := self.observe(read_megahertz())) < RESTED_SHARE * self.full_megahertz:
            if (rested := time.monotonic() - started) >= longest:
                self._vain_seconds += rested
                if self._vain_seconds < GIVING_UP_SECONDS:
                    return
                self.full_megahertz = megahertz
                break
            time.sleep(min(LOOK_SECONDS, longest))
        self._vain_seconds = 0.0
