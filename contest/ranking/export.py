"""Standings as files."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from kerneljudge.contest import schedule, spreadsheets
from kerneljudge.contest.download import Download
from kerneljudge.contest.ranking.standings import Cell, Standings, get_standings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import User
from kerneljudge.contest.tables.contests import Contest, Registration, Rule
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_contest


class Format(StrEnum):
    CSV = "csv"
    JSON = "json"


def export_standings(site: Site, viewer: Viewer, slug: str, form: Format) -> Download:
    standings = get_standings(site, viewer, slug, paging=None)
    with site.reading() as db:
        contest = find_contest(db, viewer, slug)
        # A file outlives the page that said so.
        unsettled = schedule.phase_of(contest) is schedule.Phase.ENDED and not contest.settled
        name = f"{slug}-not-final.{form}" if unsettled else f"{slug}.{form}"
        if form is Format.JSON:
            return Download(name, msgspec.json.format(msgspec.json.encode(standings)), "application/json")
        return Download(name, _as_csv(standings, _people(db, contest)), "text/csv")


def _people(db: Session, contest: Contest) -> Mapping[str, Sequence[User]]:
    """Who stands behind the name of each entrant: a user, or those who competed in a team, the captain first."""
    registered = select(Registration).filter_by(contest_id=contest.id)
    users = db.scalars(select(User).where(User.id.in_(registered.with_only_columns(Registration.entrant_id))))
    teams = db.scalars(registered.where(Registration.members.any()).options(selectinload(Registration.members)))
    return {user.name: [user] for user in users} | {
        team.entrant.name: [member.user for member in team.members] for team in teams
    }


def _as_csv(standings: Standings, people: Mapping[str, Sequence[User]]) -> bytes:
    header = ["rank", "user", "score", "solved", "penalty_seconds", "contributions"]
    by_reviews = standings.rule is Rule.CONTRIBUTIONS
    header += ["review_points"] * by_reviews
    for column in standings.columns:
        header += [f"{column.problem} {column.board} {figure}" for figure in ("speedup", "accuracy", "points")]
    rows: list[spreadsheets.Row] = []
    for row in standings.entries:
        figures = [figure for cell in row.cells for figure in _figures(cell)]
        members = people.get(row.user, ())
        affiliations = dict.fromkeys(member.affiliation for member in members if member.affiliation)
        about = [", ".join(member.name for member in members), ", ".join(affiliations)]
        totals = [row.score, row.solved, row.penalty_seconds, row.contributions, *[row.review_points] * by_reviews]
        rows.append([row.rank, row.user, *totals, *figures, *about])
    return spreadsheets.as_csv([*header, "members", "affiliation"], rows)


def _figures(cell: Cell | None) -> list[float | None]:
    figures = [cell.speedup, cell.accuracy, cell.points] if cell else [None] * 3
    return [None if figure is None else round(figure, 4) for figure in figures]
