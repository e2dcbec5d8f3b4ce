"""A contest's standings, worked out from its leaderboards by the organizer's rule.

Everyone is put in order by one figure for each column, and only the rows that are asked for get their whole cells.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import null, select
from sqlalchemy.orm import Session

from kerneljudge.contest import caching, privacy, schedule
from kerneljudge.contest.paging import FIRST_PAGE, MAX_PER_PAGE, Paging
from kerneljudge.contest.ranking import scopes
from kerneljudge.contest.ranking.columns import Cell, Column, Scale, cells_of
from kerneljudge.contest.ranking.contributors import NO_CREDIT, Credit, credits_in
from kerneljudge.contest.schedule import Phase
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant, EntrantKind
from kerneljudge.contest.tables.contests import Contest, Registration, Rule, StandingsShown
from kerneljudge.contest.tables.rankings import Ranking
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_contest

__all__ = ["SCORE_DIGITS", "Cell", "Column", "Standing", "Standings", "get_standings", "ranked"]

SCORE_DIGITS = 4

# Less is better: minus the score, and the penalty where it breaks ties.
_Merit = tuple[float, float]
_SIDES: tuple[Literal["left"], Literal["right"]] = ("left", "right")


@dataclass(frozen=True, kw_only=True)
class Standing:
    rank: int
    tied: bool
    # The name of a user or a team, or a pseudonym, which starts with # and is never marked as a team's.
    user: str
    team: bool
    score: float
    solved: int
    # The sum of the times to each solved problem. It breaks ties under the rule `solved`.
    penalty_seconds: int
    contributions: int
    # One for each column.
    cells: list[Cell | None]
    # What reviews gave the contributions. They break ties under the rule `contributions`.
    review_points: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Standings:
    contest: str
    rule: Rule
    frozen: bool
    # The contest has ended, all that counts is judged and shown, and the leaders have been measured again.
    final: bool
    columns: list[Column]
    total: int
    page: int
    per_page: int
    entries: list[Standing]
    own: Standing | None
    # To this viewer. With `own_row`, `entries` has only theirs.
    shown: StandingsShown = StandingsShown.NAMES


@dataclass(frozen=True)
class _Roster:
    """Those who compete, by name."""

    names: Sequence[str]
    ids: Sequence[int]
    kinds: Sequence[EntrantKind]
    positions: Mapping[int, int]


class _Table:
    """Everyone in order. All readers of one state of a contest share it, so it never changes."""

    def __init__(self, site: Site, db: Session, contest: Contest, viewer: Viewer, roster: _Roster) -> None:
        phase, self.frozen = schedule.phase_of(contest), scopes.shows_frozen(contest, viewer)
        self.rule, self.final = contest.rule, phase is Phase.ENDED and contest.settled and not self.frozen
        self.scales = _scales(site, db, contest, viewer) if viewer.is_organizer or phase is not Phase.UPCOMING else {}
        self.roster, self.shown = roster, privacy.shown_to(viewer, contest)
        self._credits = credits_in(db, contest, self.frozen)
        self._scores, self._penalties = _scores(db, contest, roster.ids, self.scales, self._credits)
        # Positions in the roster. The sort is stable, so equal merits stay in the order of their names.
        self.order = np.lexsort((self._penalties, -self._scores))
        self._falling, self._rising = -self._scores[self.order], self._penalties[self.order]

    def standings(self, db: Session, positions: Sequence[int]) -> list[Standing]:
        ids = [self.roster.ids[position] for position in positions]
        cells = cells_of(db, list(self.scales.values()), ids if len(ids) <= MAX_PER_PAGE else None) if ids else []
        return [self._standing(at, [each.get(id) for each in cells]) for at, id in zip(positions, ids, strict=True)]

    def _standing(self, position: int, cells: list[Cell | None]) -> Standing:
        score, penalty = self._scores[position], self._penalties[position]
        start, end = self._falling.searchsorted(-score), self._falling.searchsorted(-score, "right")
        ahead, through = (self._rising[start:end].searchsorted(penalty, side) for side in _SIDES)
        seconds = _seconds_to_each_problem(self.scales, (cell.solved_after_seconds if cell else None for cell in cells))
        credit = self._credits.get(self.roster.ids[position], NO_CREDIT)
        return Standing(
            rank=int(start + ahead) + 1,
            tied=bool(through - ahead > 1),
            user=self.roster.names[position],
            team=self.roster.kinds[position] is EntrantKind.TEAM,
            score=float(score),
            solved=len(seconds),
            penalty_seconds=int(sum(seconds)),
            contributions=credit.problems,
            review_points=credit.points,
            cells=cells,
        )


def get_standings(site: Site, viewer: Viewer, slug: str, paging: Paging | None = FIRST_PAGE) -> Standings:
    """With no paging: all of them."""
    with site.reading() as db:
        state = caching.state_of_contest(db, slug)

        def work_out() -> _Table:
            contest = find_contest(db, viewer, slug)
            named = privacy.shown_to(viewer, contest) is not StandingsShown.PSEUDONYMS
            # Results come all the time, and change nothing in it.
            roster = site.cache.get((_Roster, slug, named), state.stamp, lambda: _roster(db, contest, named))
            return _Table(site, db, contest, viewer, roster)

        entered = slug in privacy.private_contests_of(site, db, viewer, state)
        table = site.cache.get((_Table, slug, viewer.is_organizer, entered), state, work_out)
        # Nobody is in a contest twice.
        own = [table.roster.positions[each] for each in viewer.entrant_ids if each in table.roster.positions][:1]
        if table.shown is StandingsShown.OWN_ROW:
            entries = table.standings(db, listed := own[paging.offset if paging else 0 :])
        elif paging:
            listed = table.order[paging.offset : paging.offset + paging.per_page].tolist()
            key = Standing, slug, viewer.is_organizer, paging
            entries = list(site.cache.get(key, state, lambda: table.standings(db, listed)))
        else:
            entries = table.standings(db, listed := table.order.tolist())
        own_rows = [entries[listed.index(own[0])]] if own and own[0] in listed else table.standings(db, own)
        return Standings(
            contest=slug,
            rule=table.rule,
            frozen=table.frozen,
            final=table.final,
            columns=list(table.scales),
            total=len(table.order),
            page=paging.page if paging else 1,
            per_page=paging.per_page if paging else len(entries),
            entries=entries,
            own=next(iter(own_rows), None),
            shown=table.shown,
        )


def ranked(rows: list[Standing], rule: Rule) -> list[Standing]:
    """For a caller that has dropped or changed rows: in order again, with new ranks."""

    def merit(row: Standing) -> _Merit:
        return -row.score, {Rule.SOLVED: row.penalty_seconds, Rule.CONTRIBUTIONS: -row.review_points}.get(rule, 0)

    merits = sorted(map(merit, rows))
    return [
        replace(row, rank=_rank(merit(row), merits), tied=_is_tied(merit(row), merits))
        for row in sorted(rows, key=lambda row: (merit(row), row.user))
    ]


def _scales(site: Site, db: Session, contest: Contest, viewer: Viewer) -> dict[Column, Scale | None]:
    """None for a column in which nobody has a result."""
    in_scope = select(Ranking.problem_id, Ranking.board, Ranking.id, Ranking.stamp, Ranking.reference_count).where(
        Ranking.problem_id.in_([entry.problem_id for entry in contest.problems]),
        Ranking.scope == scopes.scope_for(contest, viewer),
    )
    # A result changes one ranking, and the others' tiers take long to read.
    rankings = {
        (row.problem_id, row.board): site.cache.get((Ranking, row.id), row, partial(db.get_one, Ranking, row.id))
        for row in db.execute(in_scope).all()
    }
    scales = {}
    for entry in contest.problems:
        for board in contest.boards:
            column = Column(problem=entry.problem.slug, board=board, points=entry.points)
            ranking = rankings.get((entry.problem_id, board))
            scales[column] = Scale(contest, column, ranking) if ranking else None
    return scales


def _roster(db: Session, contest: Contest, named: bool) -> _Roster:
    """Pseudonyms are in their own order, which tells nothing of the names behind equal scores."""
    name, kind = (Entrant.name, Entrant.kind) if named else (Registration.pseudonym, null())
    registered = select(name, Entrant.id, kind).join_from(Entrant, Registration)
    rows = db.connection().execute(registered.where(Registration.contest_id == contest.id, schedule.competes())).all()
    names, ids, kinds = zip(*sorted(rows, key=itemgetter(0)), strict=True) if rows else ((), (), ())
    return _Roster(names, ids, kinds, {entrant_id: position for position, entrant_id in enumerate(ids)})


def _scores(
    db: Session,
    contest: Contest,
    ids: Sequence[int],
    scales: Mapping[Column, Scale | None],
    credits: Mapping[int, Credit],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each entrant's score, and their penalty where that breaks ties."""
    # NaN where an entrant has no result.
    everyone, none = np.array(ids, np.int64), np.full(len(ids), np.nan)
    marks = {column: scale.marks_of(db, everyone) if scale else none for column, scale in scales.items()}
    scores, penalties = np.zeros(len(ids)), np.zeros(len(ids))
    if contest.rule is Rule.POINTS:
        for points in marks.values():
            scores += np.nan_to_num(points)
    elif contest.rule is Rule.GEOMETRIC_MEAN and marks:
        speedups = np.array(list(marks.values()))
        # The floor is for solved problems too, so that a slow solution never costs more than none.
        means = np.exp(np.log(np.fmax(speedups, contest.unsolved_speedup)).mean(axis=0))
        scores = np.where(np.isnan(speedups).all(axis=0), 0.0, means)
    elif contest.rule is Rule.SOLVED:
        for problem in {column.problem for column in marks}:
            seconds = np.fmin.reduce([each for column, each in marks.items() if column.problem == problem])
            scores += ~np.isnan(seconds)
            penalties += np.nan_to_num(seconds)
    elif contest.rule is Rule.CONTRIBUTIONS:
        scores += [credits.get(entrant_id, NO_CREDIT).problems for entrant_id in ids]
        penalties -= [credits.get(entrant_id, NO_CREDIT).points for entrant_id in ids]
    return _rounded(scores), penalties


def _rounded(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """numpy rounds some halves the other way than Python, which would change stored contests' scores."""
    rounded = scores.round(SCORE_DIGITS)
    near_half = np.abs(scores * 10**SCORE_DIGITS % 1 - 0.5) < 0.01
    rounded[near_half] = [round(score, SCORE_DIGITS) for score in scores[near_half].tolist()]
    return rounded


def _seconds_to_each_problem(columns: Iterable[Column], solved_after: Iterable[float | None]) -> list[float]:
    """Of those solved, each on the board where it was solved first."""
    first: dict[str, float] = {}
    for column, seconds in zip(columns, solved_after, strict=True):
        if seconds is not None:
            first[column.problem] = min(seconds, first.get(column.problem, seconds))
    return list(first.values())


def _rank(merit: _Merit, merits: Sequence[_Merit]) -> int:
    return bisect_left(merits, merit) + 1


def _is_tied(merit: _Merit, merits: Sequence[_Merit]) -> bool:
    return bisect_right(merits, merit) > _rank(merit, merits)
