"""The leaderboard of one problem on one board."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import Any

from sqlalchemy import Row, Select, bindparam, select
from sqlalchemy.orm import Session

from kerneljudge.contest import boards, caching, inputs, problem_storage, schedule
from kerneljudge.contest.errors import NotFound
from kerneljudge.contest.paging import FIRST_PAGE, Paging
from kerneljudge.contest.ranking import scopes
from kerneljudge.contest.ranking.ties import place_of, tier_at
from kerneljudge.contest.ranking.updating import pooled_reference_us
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant, EntrantKind
from kerneljudge.contest.tables.rankings import Best, Ranking, Tier
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_problem
from kerneljudge.judge.text import say


class Order(StrEnum):
    SPEEDUP = "speedup"
    ACCURACY = "accuracy"


@dataclass(frozen=True, kw_only=True)
class Entry:
    rank: int
    tied: bool
    # The name of a user or a team.
    user: str
    team: bool
    submission_id: int
    # The leaderboard's pooled reference time over this entry's time.
    speedup: float
    speedup_interval: tuple[float, float]
    time_us: float
    accuracy: float | None
    speed_of_light: float | None
    # Whether the figures are from a contest's final measurement.
    remeasured: bool
    received_at: datetime


@dataclass(frozen=True, kw_only=True)
class Leaderboard:
    problem: str
    board: str
    # Those with entries, and those that take submissions.
    boards: list[str]
    contest: str | None
    sort: Order
    # Whether later results are being held back.
    frozen: bool
    reference_time_us: float | None
    total: int
    page: int
    per_page: int
    entries: list[Entry]
    # The viewer's entry, whichever page it is on.
    own: Entry | None


@dataclass(frozen=True, kw_only=True)
class RecordView:
    user: str
    submission_id: int
    received_at: datetime
    time_us: float
    speedup: float


@dataclass(frozen=True, kw_only=True)
class _Choice:
    board: str
    boards: list[str]
    frozen: bool
    ranking: Ranking | None


def get_leaderboard(
    site: Site,
    viewer: Viewer,
    slug: str,
    *,
    board: str | None = None,
    contest: str | None = None,
    sort: Order = Order.SPEEDUP,
    paging: Paging = FIRST_PAGE,
) -> Leaderboard:
    """With no board: the one with the most entries. With a contest: only what counts in it."""
    with site.reading() as db:
        state = caching.state_of_problem(db, slug)
        asked = slug, board or None, contest or None, viewer.is_organizer
        choice = site.cache.get((_Choice, asked), state, lambda: _choose(db, viewer, slug, board, contest))
        ranking = choice.ranking
        entries = site.cache.get(
            (Entry, asked, sort, paging), state, lambda: _page(db, ranking, sort, paging) if ranking else []
        )
        return Leaderboard(
            problem=slug,
            board=choice.board,
            boards=list(choice.boards),
            contest=contest or None,
            sort=sort,
            frozen=choice.frozen,
            reference_time_us=pooled_reference_us(ranking) if ranking else None,
            total=ranking.entries if ranking else 0,
            page=paging.page,
            per_page=paging.per_page,
            entries=list(entries),
            own=_own(db, ranking, sort, viewer) if ranking and viewer.signed_in else None,
        )


def list_records(
    site: Site, viewer: Viewer, slug: str, *, board: str | None = None, contest: str | None = None
) -> list[RecordView]:
    """Each submission that was faster than all before it, the oldest first."""
    with site.reading() as db:
        key, state = (RecordView, slug, board, contest, viewer.is_organizer), caching.state_of_problem(db, slug)
        return list(site.cache.get(key, state, lambda: _records(db, _choose(db, viewer, slug, board, contest).ranking)))


def _records(db: Session, ranking: Ranking | None) -> list[RecordView]:
    if ranking is None:
        return []
    holders = select(Entrant).where(Entrant.id.in_({record.entrant_id for record in ranking.records}))
    names = {entrant.id: entrant.name for entrant in db.scalars(holders)}
    return [
        RecordView(
            user=names[record.entrant_id],
            submission_id=record.submission_id,
            received_at=record.received_at,
            time_us=record.time_us,
            speedup=pooled_reference_us(ranking) / record.time_us,
        )
        for record in ranking.records
    ]


def entry_rows() -> Select[Any]:
    """What `entry_of` takes."""
    return select(Best.__table__, Entrant.name, Entrant.kind).join(Entrant, Entrant.id == Best.entrant_id)


def entry_of(row: Row[Any], ranking: Ranking, sort: Order = Order.SPEEDUP) -> Entry:
    place = place_of(row.time_us if sort is Order.SPEEDUP else row.inaccuracy, _tiers(ranking, sort), ranking.entries)
    reference = pooled_reference_us(ranking)
    return Entry(
        rank=place.rank,
        tied=place.tied,
        user=row.name,
        team=row.kind is EntrantKind.TEAM,
        submission_id=row.submission_id,
        speedup=reference / row.time_us,
        # A very short kernel's interval can reach down to zero.
        speedup_interval=(reference / row.time_high_us, reference / max(row.time_low_us, row.time_us / 100)),
        time_us=row.time_us,
        accuracy=row.accuracy,
        speed_of_light=row.speed_of_light,
        remeasured=row.remeasured,
        received_at=row.received_at,
    )


def _choose(db: Session, viewer: Viewer, slug: str, board: str | None, contest_slug: str | None) -> _Choice:
    problem = find_problem(db, viewer, slug)
    contests = schedule.contests_with(db, problem.id)
    started = [each for each in contests if schedule.phase_of(each) is not schedule.Phase.UPCOMING]
    if contest_slug:
        # Which problems a contest has is secret until it starts.
        contest = next(
            (each for each in (contests if viewer.is_organizer else started) if each.slug == contest_slug), None
        )
        if contest is None:
            raise NotFound(say("This problem is not in that contest."))
        scope, frozen, allowed = scopes.scope_for(contest, viewer), scopes.shows_frozen(contest, viewer), contest.boards
    else:
        latest = max(started, key=lambda each: each.starts_at, default=None)
        scope, frozen, allowed = scopes.OPEN, latest is not None and schedule.is_frozen(latest), ()
    in_scope = Ranking.problem_id == problem.id, Ranking.scope == scope
    filled = db.scalars(select(Ranking.board).where(*in_scope).order_by(Ranking.entries.desc(), Ranking.board)).all()
    offered = (
        boards.boards_for(db, problem_storage.definition_of(db, problem.current), allowed) if problem.current else []
    )
    names = list(dict.fromkeys([*filled, *offered]))
    board = inputs.board(board) if board else next(iter(names), boards.CPU)
    ranking = db.scalar(select(Ranking).where(*in_scope, Ranking.board == board))
    return _Choice(board=board, boards=names, frozen=frozen, ranking=ranking)


def _tiers(ranking: Ranking, sort: Order) -> tuple[Tier, ...]:
    return ranking.time_tiers if sort is Order.SPEEDUP else ranking.accuracy_tiers


def _page(db: Session, ranking: Ranking, sort: Order, paging: Paging) -> list[Entry]:
    """The tiers say where in the index a page starts, so the last page costs what the first does."""
    if paging.offset >= ranking.entries:
        return []
    keys = [Best.time_us] if sort is Order.SPEEDUP else [Best.inaccuracy, Best.time_us]
    tier = tier_at(paging.offset, _tiers(ranking, sort))
    here = Best.ranking_id == ranking.id
    on_page = select(Best.entrant_id).where(here, keys[0] >= tier.key).order_by(*keys, Best.submission_id)
    entrant_ids = db.scalars(on_page.offset(paging.offset - tier.ahead).limit(paging.per_page)).all()
    rows = {
        row.entrant_id: row
        for row in db.execute(entry_rows().where(here, Best.entrant_id.in_(entrant_ids), Entrant.id.in_(entrant_ids)))
    }
    return [entry_of(rows[entrant_id], ranking, sort) for entrant_id in entrant_ids]


@cache
def _own_row() -> Select[Any]:
    own = Best.ranking_id == bindparam("ranking"), Best.entrant_id.in_((bindparam("user"), bindparam("team")))
    return entry_rows().where(*own)


def _own(db: Session, ranking: Ranking, sort: Order, viewer: Viewer) -> Entry | None:
    rows = db.connection().execute(_own_row(), {"ranking": ranking.id, "user": viewer.id, "team": viewer.team_id})
    row = min(rows, key=lambda row: row.time_us, default=None)
    return entry_of(row, ranking, sort) if row else None
