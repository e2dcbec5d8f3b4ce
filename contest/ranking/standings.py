"""A contest's standings, worked out from its leaderboards by the organizer's rule.

Everyone is put in order by one figure for each column, and only the rows that are asked for get their whole cells.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import schedule
from kerneljudge.contest.paging import FIRST_PAGE, Paging
from kerneljudge.contest.ranking import scopes
from kerneljudge.contest.ranking.columns import Cell, Column, Scale
from kerneljudge.contest.schedule import Phase
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant, EntrantKind
from kerneljudge.contest.tables.contests import Contest, Registration, Rule
from kerneljudge.contest.tables.contributions import Contribution, Decision
from kerneljudge.contest.tables.rankings import Ranking
from kerneljudge.contest.viewer import Viewer

__all__ = ["SCORE_DIGITS", "Cell", "Column", "Standing", "Standings", "get_standings", "ranked"]

SCORE_DIGITS = 4

# Less is better: minus the score, and the penalty where it breaks ties.
_Merit = tuple[float, int]


@dataclass(frozen=True, kw_only=True)
class Standing:
    rank: int
    tied: bool
    # The name of a user or a team.
    user: str
    team: bool
    score: float
    solved: int
    # The sum of the times to each solved problem. It breaks ties under the rule `solved`.
    penalty_seconds: int
    contributions: int
    # One for each column.
    cells: list[Cell | None]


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


class _Contender(NamedTuple):
    """They sort as the standings list them."""

    merit: _Merit
    name: str
    id: int
    kind: EntrantKind


def get_standings(site: Site, viewer: Viewer, slug: str, paging: Paging | None = FIRST_PAGE) -> Standings:
    """With no paging: all of them."""
    with site.reading() as db:
        contest = schedule.find_contest(db, slug)
        phase, frozen = schedule.phase_of(contest), scopes.shows_frozen(contest, viewer)
        scales = _scales(db, contest, viewer) if viewer.is_organizer or phase is not Phase.UPCOMING else {}
        credits = _accepted_contributions(db, contest, frozen)
        contenders = _in_order(db, contest, scales, credits)
        listed = paging.cut(contenders).items if paging else contenders
        registration = schedule.registration_of(db, viewer, contest)
        own = [each for each in contenders if each.id == registration.entrant_id] if registration else []
        wanted = [each.id for each in listed + own] if paging else None
        cells = {column: scale.cells(db, wanted) if scale else {} for column, scale in scales.items()}
        merits = [each.merit for each in contenders]
        return Standings(
            contest=slug,
            rule=contest.rule,
            frozen=frozen,
            final=phase is Phase.ENDED and contest.settled and not frozen,
            columns=list(scales),
            total=len(contenders),
            page=paging.page if paging else 1,
            per_page=paging.per_page if paging else len(contenders),
            entries=[_standing(each, merits, cells, credits[each.id]) for each in listed],
            own=next((_standing(each, merits, cells, credits[each.id]) for each in own), None),
        )


def ranked(rows: list[Standing], rule: Rule) -> list[Standing]:
    """For a caller that has dropped or changed rows: in order again, with new ranks."""

    def merit(row: Standing) -> _Merit:
        return -row.score, row.penalty_seconds if rule is Rule.SOLVED else 0

    merits = sorted(map(merit, rows))
    return [
        replace(row, rank=_rank(merit(row), merits), tied=_is_tied(merit(row), merits))
        for row in sorted(rows, key=lambda row: (merit(row), row.user))
    ]


def _scales(db: Session, contest: Contest, viewer: Viewer) -> dict[Column, Scale | None]:
    """None for a column in which nobody has a result."""
    in_scope = select(Ranking).where(
        Ranking.problem_id.in_([entry.problem_id for entry in contest.problems]),
        Ranking.scope == scopes.scope_for(contest, viewer),
    )
    rankings = {(ranking.problem_id, ranking.board): ranking for ranking in db.scalars(in_scope)}
    scales = {}
    for entry in contest.problems:
        for board in contest.boards:
            column = Column(problem=entry.problem.slug, board=board, points=entry.points)
            ranking = rankings.get((entry.problem_id, board))
            scales[column] = Scale(contest, column, ranking) if ranking else None
    return scales


def _in_order(
    db: Session, contest: Contest, scales: Mapping[Column, Scale | None], credits: Counter[int]
) -> list[_Contender]:
    registered = select(Entrant.name, Entrant.id, Entrant.kind).join_from(Entrant, Registration)
    counted = Registration.contest_id == contest.id, Registration.disqualified_for.is_(None)
    entrants = db.connection().execute(registered.where(*counted, Entrant.ban_reason.is_(None))).all()
    columns, marks = list(scales), [scale.marks(db) if scale else {} for scale in scales.values()]
    rule, unsolved_speedup = contest.rule, contest.unsolved_speedup

    def merit(entrant_id: int) -> _Merit:
        own = [column.get(entrant_id) for column in marks]
        score, penalty = 0.0, 0
        if rule is Rule.POINTS:
            score = sum(filter(None, own), 0.0)
        elif rule is Rule.GEOMETRIC_MEAN and any(own):
            # The floor is for solved problems too, so that a slow solution never costs more than none.
            score = geometric_mean([max(speedup or 0, unsolved_speedup) for speedup in own])
        elif rule is Rule.SOLVED:
            seconds = _seconds_to_each_problem(columns, own)
            score, penalty = float(len(seconds)), int(sum(seconds))
        elif rule is Rule.CONTRIBUTIONS:
            score = float(credits[entrant_id])
        return -round(score, SCORE_DIGITS), penalty

    return sorted(_Contender(merit(entrant_id), name, entrant_id, kind) for name, entrant_id, kind in entrants)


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


def _accepted_contributions(db: Session, contest: Contest, frozen: bool) -> Counter[int]:
    query = select(Contribution.entrant_id).where(
        Contribution.contest_id == contest.id,
        Contribution.decision == Decision.ACCEPTED,
        Contribution.received_at >= contest.starts_at,
        Contribution.received_at < (contest.freezes_at if frozen else contest.ends_at),
    )
    return Counter(db.scalars(query))


def _standing(
    contender: _Contender, merits: Sequence[_Merit], cells: Mapping[Column, Mapping[int, Cell]], contributions: int
) -> Standing:
    own = [column.get(contender.id) for column in cells.values()]
    seconds = _seconds_to_each_problem(cells, (cell.solved_after_seconds if cell else None for cell in own))
    return Standing(
        rank=_rank(contender.merit, merits),
        tied=_is_tied(contender.merit, merits),
        user=contender.name,
        team=contender.kind is EntrantKind.TEAM,
        score=-contender.merit[0],
        solved=len(seconds),
        penalty_seconds=int(sum(seconds)),
        contributions=contributions,
        cells=own,
    )
