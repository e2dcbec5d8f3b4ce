"""A course's grades as a file."""

from collections.abc import Iterator
from enum import StrEnum

import msgspec

from kerneljudge.contest import spreadsheets
from kerneljudge.contest.courses.grades import Grade, Gradebook, get_grades
from kerneljudge.contest.download import Download
from kerneljudge.contest.site import Site
from kerneljudge.contest.viewer import Viewer

_DETAILS = ("submission", "time_us", "speedup", "speed_of_light", "days_late")


class GradeFormat(StrEnum):
    XLSX = "xlsx"
    CSV = "csv"
    JSON = "json"


def export_grades(site: Site, viewer: Viewer, slug: str, form: GradeFormat) -> Download:
    viewer.require_organizer()
    book = get_grades(site, viewer, slug, None)
    # A file outlives the page that said so.
    name = f"{slug}-grades{'' if book.final else '-not-final'}.{form}"
    if form is GradeFormat.JSON:
        return Download(name, msgspec.json.format(msgspec.json.encode(book)), "application/json")
    header = ["student_number", "name", "user", "team", "total", *(column.problem for column in book.columns)]
    header += ["disqualified", *(f"{column.problem} {detail}" for column in book.columns for detail in _DETAILS)]
    if form is GradeFormat.CSV:
        return Download(name, spreadsheets.as_csv(header, _rows(book)), "text/csv")
    return Download(name, spreadsheets.as_xlsx(header, _rows(book)), spreadsheets.XLSX_TYPE)


def _rows(book: Gradebook) -> Iterator[spreadsheets.Row]:
    """One for each student, so each member of a team has the team's grades."""
    for report in book.entries:
        points = [report.total, *(grade.points for grade in report.grades)]
        details = [figure for grade in report.grades for figure in _details(grade)]
        team, disqualified = report.user if report.team else None, "yes" if report.disqualified else None
        for student in report.students:
            yield [student.number, student.name, student.user, team, *points, disqualified, *details]


def _details(grade: Grade) -> spreadsheets.Row:
    if (graded := grade.graded) is None:
        return [None] * len(_DETAILS)
    figures = (figure and round(figure, 4) for figure in (graded.time_us, graded.speedup, graded.speed_of_light))
    return [graded.submission_id, *figures, graded.days_late]
