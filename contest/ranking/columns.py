"""One column of a contest's standings: what each entrant's best on one leaderboard is worth."""

import threading
from bisect import bisect_right
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from datetime import datetime

from cachetools import LRUCache
from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest.ranking.ties import place_of
from kerneljudge.contest.ranking.updating import pooled_reference_us
from kerneljudge.contest.tables.contests import Contest, Rule
from kerneljudge.contest.tables.rankings import Best, Ranking

# About 100 bytes each.
MOST_MARKS_KEPT = 500_000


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
    marks: Mapping[int, float]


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
        """By entrant id, the one figure of a cell that the contest's rule goes by. Read again only after a change."""
        slot = self._ranking.id, self._ranking.stamp
        made_from = self._ranking.reference_count, self._rule, self._weight, self._starts_at, self._full_points
        with _keeping:
            kept = _kept.get(slot)
        if kept is None or kept.made_from != made_from:
            kept = _Kept(made_from, self._read_marks(db))
            with _keeping:
                _kept[slot] = kept
        return kept.marks

    def cells(self, db: Session, entrant_ids: Collection[int] | None) -> dict[int, Cell]:
        """By entrant id. None: everyone's."""
        query = select(Best.__table__).where(Best.ranking_id == self._ranking.id)
        bests = db.execute(query if entrant_ids is None else query.where(Best.entrant_id.in_(entrant_ids)))
        return {
            best.entrant_id: Cell(
                rank=place_of(best.time_us, self._ranking.time_tiers, self._ranking.entries).rank,
                submission_id=best.submission_id,
                speedup=self._reference_us / best.time_us,
                counted_speedup=self._counted_speedup(best.time_us),
                accuracy=best.accuracy,
                points=self._points(best.time_us, best.inaccuracy),
                solved_after_seconds=self._seconds_to(best.first_solved_at),
                remeasured=best.remeasured,
            )
            for best in bests.all()
        }

    def _read_marks(self, db: Session) -> Mapping[int, float]:
        bests, connection = select(Best.entrant_id).where(Best.ranking_id == self._ranking.id), db.connection()
        match self._rule:
            case Rule.POINTS:
                figures = connection.execute(bests.add_columns(Best.time_us, Best.inaccuracy)).all()
                return {entrant: self._points(time_us, inaccuracy) for entrant, time_us, inaccuracy in figures}
            case Rule.GEOMETRIC_MEAN:
                times = connection.execute(bests.add_columns(Best.time_us)).all()
                return {entrant: self._counted_speedup(time_us) for entrant, time_us in times}
            case Rule.SOLVED:
                moments = connection.execute(bests.add_columns(Best.first_solved_at)).all()
                return {entrant: self._seconds_to(moment) for entrant, moment in moments}
            case Rule.CONTRIBUTIONS:
                return {}

    def _leader_us(self, time_us: float) -> float:
        return self._leaders_us[bisect_right(self._leaders_us, time_us) - 1]

    def _counted_speedup(self, time_us: float) -> float:
        return self._reference_us / self._leader_us(time_us)

    def _points(self, time_us: float, inaccuracy: float) -> float:
        accuracy_share = max(0.0, -inaccuracy) / self._most_digits if self._most_digits > 0 else 1.0
        for_speed = (1 - self._weight) * self._leaders_us[0] / self._leader_us(time_us)
        return self._full_points * (for_speed + self._weight * accuracy_share)

    def _seconds_to(self, moment: datetime) -> int:
        return int((moment - self._starts_at).total_seconds())
