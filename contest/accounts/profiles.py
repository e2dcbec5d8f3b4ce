"""What anyone may know of a user or a team."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import privacy
from kerneljudge.contest.accounts import names, teams
from kerneljudge.contest.ranking.leaderboards import Entry, entry_of, entry_rows
from kerneljudge.contest.ranking.scopes import OPEN
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant, Role, User
from kerneljudge.contest.tables.contests import Contest, Registration
from kerneljudge.contest.tables.problems import Problem
from kerneljudge.contest.tables.rankings import Best, Ranking
from kerneljudge.contest.viewer import ANONYMOUS, Viewer
from kerneljudge.contest.visibility import contributor_is_visible, problem_is_public


@dataclass(frozen=True, kw_only=True)
class Achievement(Entry):
    problem: str
    board: str
    # How many are on that leaderboard.
    entrants: int


@dataclass(frozen=True)
class Titled:
    slug: str
    title: str


@dataclass(frozen=True, kw_only=True)
class ProfileView:
    name: str
    # None for a team.
    role: Role | None
    affiliation: str
    team: str | None
    # None for a user.
    members: list[str] | None
    banned: bool
    created_at: datetime
    bests: list[Achievement]
    contests: list[Titled]
    # The public problems that they have contributed.
    contributions: list[Titled]


def get_profile(site: Site, name: str, viewer: Viewer = ANONYMOUS) -> ProfileView:
    with site.reading() as db:
        entrant = names.find(db, Entrant, name)
        user = entrant if isinstance(entrant, User) else None
        contests = select(Contest).join(Registration).where(Registration.entrant_id == entrant.id)
        contributed = select(Problem).where(Problem.contributor_id == entrant.id, problem_is_public())
        if entrant.id in viewer.entrant_ids:
            contests = contests.where(privacy.contest_is_visible(viewer))
        elif not viewer.is_organizer:
            contests = contests.where(~privacy.names_are_hidden(viewer))
            contributed = contributed.where(contributor_is_visible(viewer))
        return ProfileView(
            name=entrant.name,
            role=user.role if user else None,
            affiliation=user.affiliation if user else "",
            team=user.team.name if user and user.team else None,
            members=None if user else [member.name for member in teams.members(db, entrant.id)],
            banned=entrant.ban_reason is not None,
            created_at=entrant.created_at,
            bests=_bests(db, entrant),
            contests=[Titled(each.slug, each.title) for each in db.scalars(contests.order_by(Contest.ends_at.desc()))],
            contributions=[
                Titled(each.slug, each.current.listing.title)
                for each in db.scalars(contributed.order_by(Problem.slug))
                if each.current
            ],
        )


def _bests(db: Session, entrant: Entrant) -> list[Achievement]:
    query = (
        entry_rows()
        .add_columns(Ranking, Problem.slug)
        .join(Ranking, Ranking.id == Best.ranking_id)
        .join(Problem, Problem.id == Ranking.problem_id)
        .where(Best.entrant_id == entrant.id, Ranking.scope == OPEN, problem_is_public())
    )
    return [
        Achievement(
            **vars(entry_of(row, row.Ranking)), problem=row.slug, board=row.Ranking.board, entrants=row.Ranking.entries
        )
        for row in db.execute(query.order_by(Problem.slug, Ranking.board))
    ]
