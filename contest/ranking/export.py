"""Standings as files."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import StrEnum

import msgspec
from sqlalchemy import select
from sqlalchemy.orm import joinedload

from kerneljudge.contest import schedule
from kerneljudge.contest.download import Download
from kerneljudge.contest.ranking.standings import Cell, Standings, get_standings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import User
from kerneljudge.contest.tables.contests import Registration
from kerneljudge.contest.viewer import Viewer

# What a spreadsheet reads as a formula, a number, a date or a truth value: "007", "1-2", "Mar 3", "TRUE".
_NOT_READ_AS_TEXT = re.compile(
    r"[=+\-@\t\r]|\d|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .-]*\d+$", re.IGNORECASE
)


class Format(StrEnum):
    CSV = "csv"
    JSON = "json"


def export_standings(site: Site, viewer: Viewer, slug: str, form: Format) -> Download:
    standings = get_standings(site, viewer, slug, paging=None)
    if form is Format.JSON:
        return Download(f"{slug}.json", msgspec.json.format(msgspec.json.encode(standings)), "application/json")
    return Download(f"{slug}.csv", _as_csv(standings, _people(site, slug)), "text/csv")


def _people(site: Site, slug: str) -> Mapping[str, Sequence[User]]:
    """Who stands behind the name of each entrant: a user, or a team's members of today, the captain first."""
    people = defaultdict(list)
    with site.reading() as db:
        registered = select(Registration.entrant_id).filter_by(contest_id=schedule.find_contest(db, slug).id)
        users = select(User).where(User.id.in_(registered) | User.team_id.in_(registered))
        for user in db.scalars(users.options(joinedload(User.team)).order_by(User.joined_team_at, User.id)):
            people[user.name].append(user)
            if user.team:
                people[user.team.name].append(user)
    return people


def _as_csv(standings: Standings, people: Mapping[str, Sequence[User]]) -> bytes:
    header = ["rank", "user", "score", "solved", "penalty_seconds", "contributions"]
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
        totals = [row.score, row.solved, row.penalty_seconds, row.contributions]
        writer.writerow([row.rank, _as_text(row.user), *totals, *figures, *map(_as_text, about)])
    # Without the byte order mark Excel reads Chinese names in the machine's own code page.
    return buffer.getvalue().encode("utf-8-sig")


def _figures(cell: Cell | None) -> list[float | None]:
    figures = [cell.speedup, cell.accuracy, cell.points] if cell else [None] * 3
    return [None if figure is None else round(figure, 4) for figure in figures]


def _as_text(value: str) -> str:
    return f"'{value}" if _NOT_READ_AS_TEXT.match(value) else value
