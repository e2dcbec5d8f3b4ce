"""The bands by which a problem is graded. No database here."""

import math
from collections.abc import Sequence
from typing import Protocol

from kerneljudge.contest import inputs
from kerneljudge.contest.errors import Invalid
from kerneljudge.contest.tables.contests import Band, Measure
from kerneljudge.judge.text import say

MAX_BANDS = 20


class Figures(Protocol):
    """Those of one accepted run. None of them depends on another entrant."""

    time_us: float
    speedup: float
    speed_of_light: float | None


def share_for(bands: Sequence[Band], figures: Figures) -> float:
    """That of the best band which it reaches. With no bands, being accepted earns all."""
    return max((band.share for band in bands if _reaches(band, figures)), default=0.0) if bands else 1.0


def check(bands: Sequence[Band]) -> None:
    inputs.within(len(bands), say("The number of bands"), 0, MAX_BANDS)
    for band in bands:
        if not 0 <= band.share <= 1:
            raise Invalid(say("A band gives between 0% and 100% of the points, which is a share from 0 to 1."))
        if band.measure == Measure.ACCEPTED and band.threshold:
            raise Invalid(say("The band for being accepted takes no threshold."))
        if band.measure != Measure.ACCEPTED and not 0 < band.threshold < math.inf:
            raise Invalid(say("A band on time, speedup or the speed of light needs a threshold above zero."))
        if band.measure == Measure.SPEED_OF_LIGHT and band.threshold > 1:
            raise Invalid(say("A band can ask for at most 100% of the speed of light, which is a share of 1."))


def written(bands: Sequence[Band]) -> str:
    """As the command line takes them: `accepted=60 2x=80 500us=90 70%=100`."""
    return " ".join(f"{_threshold(band)}={band.share * 100:.12g}" for band in bands)


def _reaches(band: Band, figures: Figures) -> bool:
    if band.measure is Measure.ACCEPTED:
        return True
    figure: float | None = getattr(figures, band.measure)
    if figure is None:
        return False
    return figure <= band.threshold if band.measure is Measure.TIME_US else figure >= band.threshold


def _threshold(band: Band) -> str:
    return {
        Measure.ACCEPTED: "accepted",
        Measure.TIME_US: f"{band.threshold:.12g}us",
        Measure.SPEEDUP: f"{band.threshold:.12g}x",
        Measure.SPEED_OF_LIGHT: f"{band.threshold * 100:.12g}%",
    }[band.measure]
