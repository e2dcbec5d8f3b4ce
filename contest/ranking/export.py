"""Standings as files."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from enum import StrEnum

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from kerneljudge.contest import schedule
from kerneljudge.contest.download import Download
from kerneljudge.contest.ranking.standings import Cell, Standings, get_standings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import User
from kerneljudge.contest.tables.contests import Contest, Registration, Rule
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_contest

_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)"
)
# What a spreadsheet reads as a formula, a truth value, a number, a date or a time: "007", "1e5", "Mar 3", "3月5日".
_NOT_READ_AS_TEXT = re.compile(
    rf"[=+\-@\t\r]|(true|false)$|(\d|{_MONTH}\W*\d)(?>{_MONTH}|[ap]m|[上下]午|[\W\daept年月日号號时時点分秒])*$",
    re.IGNORECASE,
)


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
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_as_text, [*header, "members", "affiliation"]))
    for row in standings.entries:
        figures = [figure for cell in row.cells for figure in _figures(cell)]
        members = people.get(row.user, ())
        affiliations = dict.fromkeys(member.affiliation for member in members if member.affiliation)
        # In some countries a spreadsheet starts a new cell, and so perhaps a formula, at each semicolon.
        about = [", ".join(member.name for member in members), ", ".join(affiliations).replace(";", ",")]
        totals = [row.score, row.solved, row.penalty_seconds, row.contributions, *[row.review_points] * by_reviews]
        writer.writerow([row.rank, _as_text(row.user), *totals, *figures, *map(_as_text, about)])
    # Without the byte order mark Excel reads Chinese names in the machine's own code page.
    return buffer.getvalue().encode("utf-8-sig")


def _figures(cell: Cell | None) -> list[float | None]:
    figures = [cell.speedup, cell.accuracy, cell.points] if cell else [None] * 3
    return [None if figure is None else round(figure, 4) for figure in figures]


def _as_text(value: str) -> str:
    return f"'{value}" if _NOT_READ_AS_TEXT.match(value) else value
