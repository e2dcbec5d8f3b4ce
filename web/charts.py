"""The geometry of the charts, which templates/parts/charts.html draws as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise
from statistics import median

from kerneljudge.contest.ranking.leaderboards import RecordView
from kerneljudge.judge.result import CaseResult
from kerneljudge.web import formats

WIDTH = 440
LEFT, RIGHT, TOP = 52, WIDTH - 24, 14
MAX_DOTS = 200
MAX_TICKS = 6
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
MAX_LABELS = 3
LINE_HEIGHT = 14


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    label: str = ""


@dataclass(frozen=True)
class Axis:
    """Maps values from `low` to `high` onto pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    write: Callable[[float], str]
    logarithmic: bool = False

    def place(self, value: float) -> float:
        low, high, at = (math.log(each) if self.logarithmic else each for each in (self.low, self.high, value))
        return round(self.start + (at - low) / (high - low) * (self.end - self.start), 1)

    @property
    def ticks(self) -> dict[float, str]:
        """Round values, by their pixel."""
        values = self._logarithmic_ticks() if self.logarithmic else self._even_ticks()
        return {self.place(value): self.write(value) for value in values}

    def _even_ticks(self) -> list[float]:
        least = (self.high - self.low) / MAX_TICKS
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
        return [step * index for index in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]

    def _logarithmic_ticks(self) -> list[float]:
        powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        for factors in ((1, 2, 5), (1, 3), (1,)):
            values = [
                value for p in powers for factor in factors if self.low <= (value := factor * 10.0**p) <= self.high
            ]
            if len(values) <= MAX_TICKS:
                break
        return values[:: math.ceil(len(values) / MAX_TICKS) or 1]


@dataclass(frozen=True)
class Strip:
    dots: list[Point]
    median: Point


@dataclass(frozen=True)
class Spread:
    x: Axis
    submission: Strip
    reference: Strip


@dataclass(frozen=True)
class Roofline:
    x: Axis
    y: Axis
    roof: list[Point]
    cases: list[Point]

    @property
    def labels(self) -> list[Point]:
        """Each has a line of its own, since the cases of one kernel often lie on one spot."""
        placed: list[Point] = []
        for case in sorted(self.cases, key=lambda case: case.y) if len(self.cases) <= MAX_LABELS else ():
            placed.append(Point(case.x + 8, max([case.y + 4, *(each.y + LINE_HEIGHT for each in placed)]), case.label))
        return placed


@dataclass(frozen=True)
class Progression:
    y: Axis
    line: list[Point]
    records: list[Point]
    first: str
    last: str


def spread(case: CaseResult) -> Spread | None:
    """Each timed call as a dot, the submission's above the reference's."""
    everything = case.samples_us + case.reference_samples_us
    if not case.samples_us or not case.reference_samples_us or min(everything) <= 0:
        return None
    low, high = min(everything) / 1.08, max(everything) * 1.08
    x = Axis(low, high, WIDTH - RIGHT, RIGHT, formats.duration, logarithmic=high > 8 * low)

    def strip(samples: Sequence[float], time_us: float | None, y: float) -> Strip:
        middle = time_us or median(samples)
        shown = samples[:: math.ceil(len(samples) / MAX_DOTS)]
        dots = [Point(x.place(each), round(y + (i * GOLDEN_RATIO % 1 - 0.5) * 26, 1)) for i, each in enumerate(shown)]
        return Strip(dots, Point(x.place(middle), y, formats.duration(middle)))

    return Spread(
        x, strip(case.samples_us, case.time_us, 42), strip(case.reference_samples_us, case.reference_time_us, 102)
    )


def roofline(cases: Sequence[CaseResult]) -> Roofline | None:
    """TFLOP/s against FLOP per byte, under the device's two ceilings."""
    reached, terabytes, peak = {}, 0.0, 0.0
    for case in cases:
        if (rates := case.throughput) and rates.teraflops and rates.peak_teraflops and rates.peak_gigabytes_per_second:
            reached[case.name] = Point(rates.teraflops * 1000 / rates.gigabytes_per_second, rates.teraflops)
            terabytes, peak = rates.peak_gigabytes_per_second / 1000, rates.peak_teraflops
    if not reached:
        return None
    ridge = peak / terabytes
    intensities, speeds = [ridge, *(at.x for at in reached.values())], [peak, *(at.y for at in reached.values())]
    x = Axis(min(intensities) / 5, max(intensities) * 5, LEFT, RIGHT, _round, logarithmic=True)
    y = Axis(min(min(speeds) / 2, x.low * terabytes), max(speeds) * 2, 170, TOP, _round, logarithmic=True)
    roof = [Point(x.place(at), y.place(min(peak, at * terabytes))) for at in (x.low, ridge, x.high)]
    return Roofline(x, y, roof, [Point(x.place(at.x), y.place(at.y), name) for name, at in reached.items()])


def progression(milestones: Sequence[RecordView], zone: tzinfo) -> Progression:
    """The record as a staircase, from the first one to a little past the latest."""
    first, last = milestones[0].received_at, milestones[-1].received_at
    x = Axis(0, (last - first).total_seconds() or 1, LEFT + 10, RIGHT - 20, str)
    y = Axis(0, max(each.speedup for each in milestones) * 1.15, 170, TOP, lambda value: f"{_round(value)}×")
    records = [
        Point(x.place((each.received_at - first).total_seconds()), y.place(each.speedup), each.user)
        for each in milestones
    ]
    line = [corner for a, b in pairwise([*records, Point(RIGHT, 0)]) for corner in (a, Point(b.x, a.y))]
    return Progression(y, line, records, *(f"{at.astimezone(zone):%m-%d %H:%M}" for at in (first, last)))


def _round(value: float) -> str:
    return f"{value:,.6g}"
