"""Figures as the pages write them. Units are symbols, the same in every language."""

import math
from collections.abc import Callable
from functools import wraps
from string import ascii_uppercase

MISSING = "–"


def _figure(write: Callable[[float], str]) -> Callable[[float | None], str]:
    @wraps(write)
    def written(value: float | None) -> str:
        return MISSING if value is None or not math.isfinite(value) else write(value)

    return written


@_figure
def number(value: float) -> str:
    """Three digits that matter, and never an exponent."""
    decimals = max(0, 2 - math.floor(math.log10(abs(float(f"{value:.3g}"))))) if value else 0
    return f"{value:,.{min(decimals, 6)}f}"


@_figure
def duration(microseconds: float) -> str:
    unit, size = ("µs", 1) if microseconds < 999.5 else ("ms", 1e3) if microseconds < 999_500 else ("s", 1e6)
    return f"{number(microseconds / size)}\N{NO-BREAK SPACE}{unit}"


@_figure
def speedup(ratio: float) -> str:
    return f"{ratio:,.2f}×" if ratio >= 0.1 else f"{ratio:.2g}×"


@_figure
def error(value: float) -> str:
    return f"{value:.1e}" if value else "0"


@_figure
def digits(value: float) -> str:
    return f"{value:.1f}"


@_figure
def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 or not share else f"{number(share * 100)}%"


@_figure
def count(value: float) -> str:
    return f"{value:,.0f}"


@_figure
def clock(seconds: float) -> str:
    minutes, second = divmod(max(0, round(seconds)), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def exact(value: float) -> str:
    """A figure that somebody has set, with all its digits, but without the error of a multiplication."""
    return f"{value:.12g}"


def letter(index: int) -> str:
    """A problem's letter in a contest: A to Z, and then AA."""
    before, last = divmod(index, 26)
    return (letter(before - 1) if before else "") + ascii_uppercase[last]


FILTERS = {
    each.__name__: each for each in (number, duration, speedup, error, digits, percent, count, clock, exact, letter)
}
