"""One column of a contest's standings: what each entrant's best on one leaderboard is worth."""

import threading
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from sqlalchemy import Row, bindparam, select
from sqlalchemy.orm import Session

from kerneljudge.contest.ranking.figures import read_figures
from kerneljudge.contest.ranking.ties import place_of
from kerneljudge.contest.ranking.updating import pooled_reference_us
from kerneljudge.contest.tables.contests import Contest, Rule
from kerneljudge.contest.tables.rankings import Best, Ranking

# Of 16 bytes each.
MOST_MARKS_KEPT = 500_000

Figures = TypeVar("Figures", float, NDArray[np.float64])

_EVERY_BEST = (
    select(Best.ranking_id, Best.entrant_id, Best.submission_id, Best.time_us, Best.accuracy, Best.inaccuracy)
    .add_columns(Best.first_solved_at, Best.remeasured)
    .where(Best.ranking_id.in_(bindparam("rankings", expanding=True)))
)
_SOME_BESTS = _EVERY_BEST.where(Best.entrant_id.in_(bindparam("entrants", expanding=True)))


@dataclass(frozen=True, kw_only=True)
class Column:
    problem: str
    board: str
    points: float


@dataclass(frozen=True, kw_only=True)
class Cell:
    rank: int
    submission_id: int
    speedup: float
    # That of the fastest entry with the same rank, so that noise decides no points.
    counted_speedup: float
    accuracy: float | None
    points: float
    # From the start of the contest to the first accepted submission.
    solved_after_seconds: int
    remeasured: bool


@dataclass(frozen=True)
class _Kept:
    made_from: Hashable
    entrant_ids: NDArray[np.int64]
    marks: NDArray[np.float64]


_kept: LRUCache[tuple[int, str], _Kept] = LRUCache(MOST_MARKS_KEPT, getsizeof=lambda kept: len(kept.marks) + 1)
_keeping = threading.Lock()


class Scale:
    """Turns the bests of one ranking into a contest's figures."""

    def __init__(self, contest: Contest, column: Column, ranking: Ranking) -> None:
        self._ranking = ranking
        self._rule, self._weight, self._starts_at = contest.rule, contest.accuracy_weight, contest.starts_at
        self._full_points = column.points
        self._reference_us = pooled_reference_us(ranking)
        self._leaders_us = [tier.key for tier in ranking.time_tiers]
        self._most_digits = -ranking.accuracy_tiers[0].key

    def marks(self, db: Session) -> Mapping[int, float]:
        """By entrant id, the one figure of a cell that the contest's rule goes by."""
        kept = self._current(db)
        return dict(zip(kept.entrant_ids.tolist(), kept.marks.tolist(), strict=True))

    def marks_of(self, db: Session, entrant_ids: NDArray[np.int64]) -> NDArray[np.float64]:
        """The same for these entrants, in their order. NaN for one that has no result."""
        kept = self._current(db)
        by_id = np.full(max(entrant_ids.max(initial=0), kept.entrant_ids.max(initial=0)) + 1, np.nan)
        by_id[kept.entrant_ids] = kept.marks
        return by_id[entrant_ids]

    def _current(self, db: Session) -> _Kept:
        """Read again only after a change."""
        slot = self._ranking.id, self._ranking.stamp
        made_from = self._ranking.reference_count, self._rule, self._weight, self._starts_at, self._full_points
        with _keeping:
            kept = _kept.get(slot)
        if kept is None or kept.made_from != made_from:
            kept = _Kept(made_from, *self._read_marks(db))
            with _keeping:
                _kept[slot] = kept
        return kept

    def cells(self, db: Session, entrant_ids: Collection[int] | None) -> dict[int, Cell]:
        """By entrant id. None: everyone's."""
        return cells_of(db, [self], entrant_ids)[0]

    def _cell(self, best: Row[*tuple[Any, ...]]) -> Cell:
        _, _, submission_id, time_us, accuracy, inaccuracy, first_solved_at, remeasured = best
        place = place_of(time_us, self._ranking.time_tiers, self._ranking.entries)
        return Cell(
            rank=place.rank,
            submission_id=submission_id,
            speedup=self._reference_us / time_us,
            counted_speedup=self._reference_us / place.leading_key,
            accuracy=accuracy,
            points=self._points(place.leading_key, max(0.0, -inaccuracy)),
            solved_after_seconds=self._seconds_to(first_solved_at),
            remeasured=remeasured,
        )

    def _read_marks(self, db: Session) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        bests, connection = select(Best.entrant_id).where(Best.ranking_id == self._ranking.id), db.connection()
        if self._rule is Rule.CONTRIBUTIONS:
            return np.empty(0, np.int64), np.empty(0)
        if self._rule is Rule.SOLVED:
            moments = connection.execute(bests.add_columns(Best.first_solved_at))
            seconds = {entrant: self._seconds_to(moment) for entrant, moment in moments}
            return np.fromiter(seconds, np.int64), np.fromiter(seconds.values(), float)
        rows = read_figures(connection, bests.add_columns(Best.time_us, Best.inaccuracy), {})
        ids, times_us, inaccuracies = np.fromiter(chain.from_iterable(rows), float).reshape(-1, 3).T
        leaders_us = np.take(self._leaders_us, np.searchsorted(self._leaders_us, times_us, side="right") - 1)
        if self._rule is Rule.POINTS:
            marks = self._points(leaders_us, np.maximum(0.0, -inaccuracies))
        else:
            marks = self._reference_us / leaders_us
        return ids.astype(np.int64), marks

    def _points(self, leader_us: Figures, digits: Figures) -> Figures:
        accuracy_share = digits / self._most_digits if self._most_digits > 0 else 1.0
        for_speed = (1 - self._weight) * self._leaders_us[0] / leader_us
        return self._full_points * (for_speed + self._weight * accuracy_share)

    def _seconds_to(self, moment: datetime) -> int:
        return int((moment - self._starts_at).total_seconds())


def cells_of(db: Session, scales: Sequence[Scale | None], entrant_ids: Collection[int] | None) -> list[dict[int, Cell]]:
    """What `Scale.cells` gives for each of them, in one query."""
    columns: list[dict[int, Cell]] = [{} for _ in scales]
    by_ranking = {scale._ranking.id: (scale, cells) for scale, cells in zip(scales, columns, strict=True) if scale}
    wanted = {"rankings": list(by_ranking), "entrants": list(entrant_ids or ())}
    for best in db.connection().execute(_EVERY_BEST if entrant_ids is None else _SOME_BESTS, wanted).all():
        scale, cells = by_ranking[best[0]]
        cells[best[1]] = scale._cell(best)
    return columns
