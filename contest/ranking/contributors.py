"""Who has contributed most: by the accepted problems that count, and then by the points that their reviews gave."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import caching, privacy
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant, EntrantKind
from kerneljudge.contest.tables.contests import Contest, Registration
from kerneljudge.contest.tables.contributions import Contribution, Decision

# So that 0.1 + 0.2 ties with 0.3.
POINT_DIGITS = 4


class Credit(NamedTuple):
    problems: int
    points: float


NO_CREDIT = Credit(0, 0.0)


@dataclass(frozen=True, kw_only=True)
class Contributor:
    rank: int
    tied: bool
    # The name of a user or a team.
    user: str
    team: bool
    contributions: int
    review_points: float


def list_contributors(site: Site, paging: Paging = FIRST_PAGE) -> Page[Contributor]:
    """Of the whole site, in contests and outside them. It is the same for every reader."""
    with site.reading() as db:
        return paging.cut(site.cache.get(Contributor, caching.state_of_site(db), lambda: _ranked(db)))


def credits_in(db: Session, contest: Contest, frozen: bool) -> dict[int, Credit]:
    """By entrant id."""
    return _credits(
        db,
        Contribution.contest_id == contest.id,
        Contribution.received_at >= contest.starts_at,
        Contribution.received_at < (contest.freezes_at if frozen else contest.ends_at),
    )


def _credits(db: Session, *conditions: ColumnElement[bool]) -> dict[int, Credit]:
    totals = (
        select(Contribution.entrant_id, func.count(), func.sum(Contribution.points))
        .where(Contribution.decision == Decision.ACCEPTED, Contribution.counts, *conditions)
        .group_by(Contribution.entrant_id)
    )
    return {entrant: Credit(count, round(points, POINT_DIGITS)) for entrant, count, points in db.execute(totals)}


def _ranked(db: Session) -> list[Contributor]:
    """What a contest holds back from its own standings, or shows there without names, is left out."""
    frozen = ~Contest.unfrozen & (Contest.freezes_at <= Contribution.received_at)
    withheld = exists().where(Contest.id == Contribution.contest_id, privacy.keeps_results_apart() | frozen)
    disqualified = exists().where(
        Registration.contest_id == Contribution.contest_id,
        Registration.entrant_id == Contribution.entrant_id,
        Registration.disqualified_for.is_not(None),
    )
    credits = _credits(db, ~withheld, ~disqualified)
    known = select(Entrant.id, Entrant.name, Entrant.kind).where(
        Entrant.id.in_(select(Contribution.entrant_id)), Entrant.ban_reason.is_(None)
    )
    rows = [(credits[id], name, kind) for id, name, kind in db.execute(known) if id in credits]
    rows.sort(key=lambda row: (-row[0].problems, -row[0].points, row[1]))
    equals = Counter(credit for credit, _, _ in rows)
    ranks: dict[Credit, int] = {}
    return [
        Contributor(
            rank=ranks.setdefault(credit, place),
            tied=equals[credit] > 1,
            user=name,
            team=kind is EntrantKind.TEAM,
            contributions=credit.problems,
            review_points=credit.points,
        )
        for place, (credit, name, kind) in enumerate(rows, 1)
    ]
