"""Grades. Each follows from one entrant's own runs, the bands and the deadlines, and from nobody else's.

So a speedup is the one of the run itself, not the leaderboard's, which pools everyone's reference times. The final
measurement has no part either, since others' times decide who gets one.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, select, true
from sqlalchemy.orm import Session

from kerneljudge.contest import deadlines, schedule
from kerneljudge.contest.contests import bands
from kerneljudge.contest.courses.roll import Enrolled, Student, roll_of
from kerneljudge.contest.deadlines import Deadline
from kerneljudge.contest.paging import FIRST_PAGE, MAX_PER_PAGE, Paging
from kerneljudge.contest.ranking import scopes
from kerneljudge.contest.schedule import Phase
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions import cap
from kerneljudge.contest.tables.accounts import EntrantKind
from kerneljudge.contest.tables.contests import Band, Contest, ContestProblem, Measure, Registration
from kerneljudge.contest.tables.courses import Choice, Extension
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_contest

POINTS_DIGITS = 2


@dataclass(frozen=True, kw_only=True)
class Graded:
    """The submission that a grade is for."""

    submission_id: int
    received_at: datetime
    time_us: float
    speedup: float
    speed_of_light: float | None
    # What its band gives of the problem's points, and the share that is taken off that.
    share: float
    penalty: float
    days_late: int


@dataclass(frozen=True, kw_only=True)
class Grade:
    problem: str
    points: float
    graded: Graded | None
    # This entrant's own.
    due_at: datetime
    closes_at: datetime
    extended: bool
    # Those that count against a cap.
    submissions: int
    submissions_left: int | None
    chosen_submission_id: int | None


@dataclass(frozen=True, kw_only=True)
class Report:
    # The name of a user or a team.
    user: str
    team: bool
    # For organizers: the user, or the team's members.
    students: list[Student]
    # Or banned. Nothing of theirs counts.
    disqualified: bool
    total: float
    # One for each column.
    grades: list[Grade]


@dataclass(frozen=True, kw_only=True)
class GradeColumn:
    problem: str
    points: float
    bands: tuple[Band, ...]
    # A band is on the speed of light, and a graded submission here has no such figure.
    lacks_speed_of_light: bool


@dataclass(frozen=True, kw_only=True)
class Gradebook:
    contest: str
    # The contest has ended, and all that counts is judged.
    final: bool
    columns: list[GradeColumn]
    total: int
    page: int
    per_page: int
    # For organizers, by student number. Empty for anyone else.
    entries: list[Report]
    own: Report | None


def get_grades(
    site: Site, viewer: Viewer, slug: str, paging: Paging | None = FIRST_PAGE, *, search: str = ""
) -> Gradebook:
    """With no paging: all of them. The search is for a part of a name or of a student number."""
    viewer.require_user()
    with site.reading() as db:
        return gradebook(db, viewer, find_contest(db, viewer, slug), paging, search)


def own_grades(site: Site, viewer: Viewer, slug: str, problem: str | None = None) -> dict[str, Grade]:
    """By problem. Empty for someone who is not in the contest."""
    with site.reading() as db:
        contest = find_contest(db, viewer, slug)
        entries = [each for each in _shown(viewer, contest) if problem in (None, each.problem.slug)]
        own = _own(db, viewer, contest, entries)
        return {grade.problem: grade for grade in own.grades} if own else {}


def gradebook(db: Session, viewer: Viewer, contest: Contest, paging: Paging | None, search: str = "") -> Gradebook:
    entries = _shown(viewer, contest)
    roll = roll_of(db, contest, search) if viewer.is_organizer else []
    reports = _reports(db, contest, entries, paging.cut(roll).items if paging else roll)
    own = _own(db, viewer, contest, entries)
    shown = [*reports, own] if own else reports
    return Gradebook(
        contest=contest.slug,
        final=schedule.phase_of(contest) is Phase.ENDED and contest.settled,
        columns=[_column(entry, [each.grades[at] for each in shown]) for at, entry in enumerate(entries)],
        total=len(roll),
        page=paging.page if paging else 1,
        per_page=paging.per_page if paging else len(roll),
        entries=reports,
        own=own,
    )


def _shown(viewer: Viewer, contest: Contest) -> list[ContestProblem]:
    return contest.problems if viewer.is_organizer or schedule.phase_of(contest) is not Phase.UPCOMING else []


def _own(db: Session, viewer: Viewer, contest: Contest, entries: Sequence[ContestProblem]) -> Report | None:
    """A team's grades are for those who competed in it, whoever is in it today."""
    took_part = (Registration.entrant_id == viewer.id) | Registration.members.any(user_id=viewer.id)
    registration = db.scalar(select(Registration).where(Registration.contest_id == contest.id, took_part))
    return _reports(db, contest, entries, [Enrolled(registration.entrant, [])])[0] if registration else None


def _column(entry: ContestProblem, grades: Sequence[Grade]) -> GradeColumn:
    asks = any(band.measure is Measure.SPEED_OF_LIGHT for band in entry.bands)
    lacks = any(each.graded and each.graded.speed_of_light is None for each in grades)
    return GradeColumn(
        problem=entry.problem.slug, points=entry.points, bands=entry.bands, lacks_speed_of_light=asks and lacks
    )


def _reports(db: Session, contest: Contest, entries: Sequence[ContestProblem], roll: list[Enrolled]) -> list[Report]:
    if not (ids := [each.entrant.id for each in roll]):
        return []

    def theirs(table: type[Submission | Extension | Choice | Registration]) -> ColumnElement[bool]:
        return table.entrant_id.in_(ids) if len(ids) <= MAX_PER_PAGE else true()

    def in_contest(table: type[Extension | Choice | Registration]) -> Select[Any]:
        return select(table).where(table.contest_id == contest.id, theirs(table))

    extensions = {(each.entrant_id, each.problem_id): each for each in db.scalars(in_contest(Extension))}
    choices = db.scalars(in_contest(Choice)).all() if contest.chooses_final else []
    chosen = {(each.entrant_id, each.problem_id): each.submission_id for each in choices}
    competing = in_contest(Registration).where(schedule.competes()).with_only_columns(Registration.entrant_id)
    competes, used = set(db.scalars(competing)), cap.used(db, contest, theirs(Submission))
    grades = defaultdict(list)
    for entry in entries:
        results = _results(db, scopes.counts_for_grade(contest, entry) & theirs(Submission))
        for entrant_id in ids:
            key = entrant_id, entry.problem_id
            deadline = deadlines.deadline_of(contest, entry, extensions.get(key))
            grades[entrant_id].append(_grade(contest, entry, deadline, results[entrant_id], chosen.get(key), used[key]))
    return [
        Report(
            user=each.entrant.name,
            team=each.entrant.kind is EntrantKind.TEAM,
            students=each.students,
            disqualified=entrant_id not in competes,
            total=round(math.fsum(grade.points for grade in grades[entrant_id]), POINTS_DIGITS),
            grades=grades[entrant_id],
        )
        for entrant_id, each in zip(ids, roll, strict=True)
    ]


def _results(db: Session, which: ColumnElement[bool]) -> defaultdict[int, list[Row[*tuple[Any, ...]]]]:
    """By entrant id."""
    figures = Submission.received_at, Submission.time_us, Submission.speedup, Submission.speed_of_light
    results = defaultdict[int, list[Row[*tuple[Any, ...]]]](list)
    for row in db.connection().execute(select(Submission.entrant_id, Submission.id, *figures).where(which)):
        results[row.entrant_id].append(row)
    return results


def _grade(
    contest: Contest,
    entry: ContestProblem,
    deadline: Deadline,
    results: list[Row[*tuple[Any, ...]]],
    chosen: int | None,
    used: int,
) -> Grade:
    def points_of(graded: Graded) -> float:
        return round(entry.points * graded.share * (1 - graded.penalty), POINTS_DIGITS)

    def merit(graded: Graded) -> tuple[bool, float, int, float, int]:
        """Less is better."""
        submission_id = graded.submission_id
        return submission_id != chosen, -points_of(graded), graded.days_late, graded.time_us, submission_id

    best = min((_graded(contest, entry, deadline, result) for result in results), key=merit, default=None)
    return Grade(
        problem=entry.problem.slug,
        points=points_of(best) if best else 0.0,
        graded=best,
        **vars(deadline),
        submissions=used,
        submissions_left=None if contest.max_submissions is None else max(0, contest.max_submissions - used),
        chosen_submission_id=chosen,
    )


def _graded(contest: Contest, entry: ContestProblem, deadline: Deadline, result: Row[*tuple[Any, ...]]) -> Graded:
    days_late = deadline.days_late(result.received_at)
    return Graded(
        submission_id=result.id,
        received_at=result.received_at,
        time_us=result.time_us,
        speedup=result.speedup,
        speed_of_light=result.speed_of_light,
        share=bands.share_for(entry.bands, result),
        penalty=deadlines.penalty(contest, days_late),
        days_late=days_late,
    )
