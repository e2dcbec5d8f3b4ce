"""The leaderboard of one problem on one board."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import lru_cache
from typing import Any

from sqlalchemy import Row, Select, bindparam, null, select
from sqlalchemy.orm import Session

from kerneljudge.contest import boards, caching, inputs, privacy, problem_storage, schedule
from kerneljudge.contest.errors import NotFound
from kerneljudge.contest.paging import FIRST_PAGE, Paging
from kerneljudge.contest.ranking import scopes
from kerneljudge.contest.ranking.ties import place_of, tier_at
from kerneljudge.contest.ranking.updating import pooled_reference_us
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant, EntrantKind
from kerneljudge.contest.tables.contests import Registration, StandingsShown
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
    # The name of a user or a team, or a pseudonym, which starts with # and is never marked as a team's.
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
    # To this viewer. With `own_row`, `entries` has only theirs, and there are no records.
    shown: StandingsShown = StandingsShown.NAMES
    # On the all-time leaderboard: the slug of the last contest whose results are not on it, if the viewer knows of one.
    kept_apart: str | None = None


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
    shown: StandingsShown
    # The id of the contest whose pseudonyms stand for the names.
    pseudonyms_of: int | None
    kept_apart: str | None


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
        audience = viewer.is_organizer, privacy.private_contests_of(site, db, viewer, state)
        asked = slug, board or None, contest or None, audience
        choice = site.cache.get((_Choice, asked), state, lambda: _choose(db, viewer, slug, board, contest))
        ranking = choice.ranking
        own = _own(db, ranking, choice.pseudonyms_of, sort, viewer) if ranking and viewer.signed_in else None
        if ranking is None or choice.shown is StandingsShown.OWN_ROW:
            entries = [own] if own and paging.page == 1 else []
        else:
            key = Entry, asked, sort, paging
            entries = site.cache.get(key, state, lambda: _page(db, ranking, choice.pseudonyms_of, sort, paging))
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
            own=own,
            shown=choice.shown,
            kept_apart=choice.kept_apart,
        )


def list_records(
    site: Site, viewer: Viewer, slug: str, *, board: str | None = None, contest: str | None = None
) -> list[RecordView]:
    """Each submission that was faster than all before it, the oldest first."""
    with site.reading() as db:
        state = caching.state_of_problem(db, slug)
        audience = viewer.is_organizer, privacy.private_contests_of(site, db, viewer, state)
        key = RecordView, slug, board, contest, audience
        return list(site.cache.get(key, state, lambda: _records(db, _choose(db, viewer, slug, board, contest))))


def _records(db: Session, choice: _Choice) -> list[RecordView]:
    if (ranking := choice.ranking) is None or choice.shown is StandingsShown.OWN_ROW:
        return []
    holders = Best.ranking_id == ranking.id, Best.entrant_id.in_({record.entrant_id for record in ranking.records})
    names = {row.entrant_id: row.name for row in db.execute(entry_rows(choice.pseudonyms_of).where(*holders))}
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


def entry_rows(pseudonyms_of: int | None = None) -> Select[Any]:
    """What `entry_of` takes. With the id of a contest, its pseudonyms stand for the names."""
    rows = select(Best.__table__).join(Entrant, Entrant.id == Best.entrant_id)
    if pseudonyms_of is None:
        return rows.add_columns(Entrant.name, Entrant.kind)
    registered = (Registration.contest_id == pseudonyms_of) & (Registration.entrant_id == Best.entrant_id)
    return rows.add_columns(Registration.pseudonym.label("name"), null().label("kind")).join(Registration, registered)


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
    contests = [each for each in schedule.contests_with(db, problem.id) if privacy.if_visible(db, viewer, each)]
    started = [each for each in contests if schedule.phase_of(each) is not schedule.Phase.UPCOMING]
    shown, pseudonyms_of, kept_apart = StandingsShown.NAMES, None, None
    if contest_slug:
        # Which problems a contest has is secret until it starts.
        contest = next(
            (each for each in (contests if viewer.is_organizer else started) if each.slug == contest_slug), None
        )
        if contest is None:
            raise NotFound(say("This problem is not in that contest."))
        scope, frozen, allowed = scopes.scope_for(contest, viewer), scopes.shows_frozen(contest, viewer), contest.boards
        if (shown := privacy.shown_to(viewer, contest)) is StandingsShown.PSEUDONYMS:
            pseudonyms_of = contest.id
    else:
        started.sort(key=lambda each: each.starts_at, reverse=True)
        latest = next((each for each in started if not each.private), None)
        kept_apart = next((each.slug for each in started if privacy.is_apart(each)), None)
        scope, frozen, allowed = scopes.OPEN, latest is not None and schedule.is_frozen(latest), ()
    in_scope = Ranking.problem_id == problem.id, Ranking.scope == scope
    filled = db.scalars(select(Ranking.board).where(*in_scope).order_by(Ranking.entries.desc(), Ranking.board)).all()
    offered = (
        boards.boards_for(db, problem_storage.definition_of(db, problem.current), allowed) if problem.current else []
    )
    names = list(dict.fromkeys([*filled, *offered]))
    board = inputs.board(board) if board else next(iter(names), boards.CPU)
    ranking = db.scalar(select(Ranking).where(*in_scope, Ranking.board == board))
    return _Choice(
        board=board,
        boards=names,
        frozen=frozen,
        ranking=ranking,
        shown=shown,
        pseudonyms_of=pseudonyms_of,
        kept_apart=kept_apart,
    )


def _tiers(ranking: Ranking, sort: Order) -> tuple[Tier, ...]:
    return ranking.time_tiers if sort is Order.SPEEDUP else ranking.accuracy_tiers


def _page(db: Session, ranking: Ranking, pseudonyms_of: int | None, sort: Order, paging: Paging) -> list[Entry]:
    """The tiers say where in the index a page starts, so the last page costs what the first does."""
    if paging.offset >= ranking.entries:
        return []
    keys = [Best.time_us] if sort is Order.SPEEDUP else [Best.inaccuracy, Best.time_us]
    tier = tier_at(paging.offset, _tiers(ranking, sort))
    here = Best.ranking_id == ranking.id
    on_page = select(Best.entrant_id).where(here, keys[0] >= tier.key).order_by(*keys, Best.submission_id)
    entrant_ids = db.scalars(on_page.offset(paging.offset - tier.ahead).limit(paging.per_page)).all()
    wanted = entry_rows(pseudonyms_of).where(here, Best.entrant_id.in_(entrant_ids), Entrant.id.in_(entrant_ids))
    rows = {row.entrant_id: row for row in db.execute(wanted)}
    return [entry_of(rows[entrant_id], ranking, sort) for entrant_id in entrant_ids]


@lru_cache
def _own_row(pseudonyms_of: int | None) -> Select[Any]:
    own = Best.ranking_id == bindparam("ranking"), Best.entrant_id.in_((bindparam("user"), bindparam("team")))
    return entry_rows(pseudonyms_of).where(*own)


def _own(db: Session, ranking: Ranking, pseudonyms_of: int | None, sort: Order, viewer: Viewer) -> Entry | None:
    wanted = {"ranking": ranking.id, "user": viewer.id, "team": viewer.team_id}
    rows = db.connection().execute(_own_row(pseudonyms_of), wanted)
    row = min(rows, key=lambda row: row.time_us, default=None)
    return entry_of(row, ranking, sort) if row else None
