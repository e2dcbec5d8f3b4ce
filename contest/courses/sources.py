"""All the sources that count in a contest, as one zip."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import schedule, spreadsheets
from kerneljudge.contest.courses.grades import Report, gradebook
from kerneljudge.contest.download import Download
from kerneljudge.contest.errors import TooLarge
from kerneljudge.contest.ranking import scopes
from kerneljudge.contest.settings import MEBIBYTE
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.blobs import Blob, verified
from kerneljudge.contest.tables.rankings import Best, Ranking
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.files import pack_zip
from kerneljudge.judge.text import say

# The zip is made in memory.
MAX_BYTES = 256 * MEBIBYTE
SOURCES_A_QUERY = 500
# Of up to 4 bytes each, so that a file's name stays under the 255 bytes that most file systems allow.
NAME_LETTERS = 56

_INDEX = ("file", "student_number", "name", "user", "problem", "submission", "board", "graded", "ranked", "sent_as")


def download_sources(site: Site, viewer: Viewer, slug: str, problem: str | None = None) -> Download:
    """Each submission that is graded or on a leaderboard of the contest, in a folder for its problem."""
    viewer.require_organizer()
    with site.reading() as db:
        contest = schedule.find_contest(db, slug)
        slugs = {entry.problem_id: entry.problem.slug for entry in schedule.entries_of(contest, problem)}
        reports = {report.user: report for report in gradebook(db, viewer, contest, None).entries}
        grades = (grade for report in reports.values() for grade in report.grades)
        graded = {each.graded.submission_id for each in grades if each.graded and each.problem in slugs.values()}
        rankings = Ranking.scope == scopes.live_scope(contest), Ranking.problem_id.in_(slugs)
        ranked = set(db.scalars(select(Best.submission_id).join(Ranking).where(*rankings)))
        files, index = {}, {}
        for submission, user, content in _sources(db, sorted(graded | ranked)):
            folder, who = slugs[submission.problem_id], _who(reports[user])
            # The id keeps two names apart that differ only in what was taken out.
            path = f"{folder}/{_file_name(who)}_{submission.id}{PurePosixPath(submission.filename).suffix}"
            counts = ["yes" if submission.id in each else "no" for each in (graded, ranked)]
            files[path] = content
            index[path] = [path, *who, folder, submission.id, submission.board, *counts, submission.filename]
    files["index.csv"] = spreadsheets.as_csv(_INDEX, (index[path] for path in sorted(index)))
    return Download(f"{'-'.join(filter(None, [slug, problem]))}-sources.zip", pack_zip(files), "application/zip")


def _sources(db: Session, ids: list[int]) -> Iterator[tuple[Submission, str, bytes]]:
    """With the name of its entrant, and its file."""
    groups = [Submission.id.in_(ids[at : at + SOURCES_A_QUERY]) for at in range(0, len(ids), SOURCES_A_QUERY)]
    size = select(func.sum(func.length(Blob.content))).join_from(Submission, Blob)
    if sum(db.scalar(size.where(group)) or 0 for group in groups) > MAX_BYTES:
        limit = MAX_BYTES // MEBIBYTE
        raise TooLarge(say("These sources take more than $limit MiB. Download one problem at a time.", limit=limit))
    sources = select(Submission, Entrant.name, Blob.content).join_from(Submission, Blob).join(Submission.entrant)
    for group in groups:
        for submission, user, content in db.execute(sources.where(group)):
            yield submission, user, verified(content, submission.blob)


def _who(report: Report) -> list[str | None]:
    """The student number, the name on the class list, and the name on the site."""
    return (
        [None, None, report.user] if report.team else [report.students[0].number, report.students[0].name, report.user]
    )


def _file_name(who: list[str | None]) -> str:
    """One that Windows, macOS and Linux all take, and that no command reads as an option."""
    words = re.findall(r"[^\W_]+", " ".join(filter(None, who)))
    return "_".join(dict.fromkeys(words))[:NAME_LETTERS]
