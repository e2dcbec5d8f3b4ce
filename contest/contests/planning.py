"""Setting a contest up, and changing it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, deadlines, inputs, privacy, queue, revisions, schedule
from kerneljudge.contest.accounts import teams
from kerneljudge.contest.boards import CPU
from kerneljudge.contest.contests import bands
from kerneljudge.contest.contests.plans import ContestPlan, fields_of, plan_of
from kerneljudge.contest.contests.views import ContestView, view_of
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict, Invalid, NotFound
from kerneljudge.contest.problems.browsing import current_version
from kerneljudge.contest.ranking import finals, updating
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import (
    Admission,
    Contest,
    ContestProblem,
    Registration,
    StandingsShown,
)
from kerneljudge.contest.tables.problems import Problem
from kerneljudge.contest.tables.queue import EMULATED
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_problem
from kerneljudge.judge.files import is_clutter
from kerneljudge.judge.text import say

MAX_PROBLEMS = 500
MAX_BOARDS = 20
MAX_LATE_DAYS = 365
MAX_REQUIRED_FILES = 20
DESCRIPTION_LETTERS = 100_000


def create_contest(site: Site, viewer: Viewer, plan: ContestPlan) -> ContestView:
    viewer.require_organizer()
    with site.writing() as db:
        take_turns(db, "contests")
        contest = Contest()
        _carry_out(db, site, viewer, contest, plan)
        audit.record(db, viewer, "contest.create", contest.slug)
        return view_of(db, viewer, contest)


def update_contest(
    site: Site, viewer: Viewer, slug: str, plan: ContestPlan, *, revision: str | None = None
) -> ContestView:
    """At any time: the leaderboards are worked out again from the times of receipt."""

    def replaced(before: ContestPlan) -> ContestPlan:
        _check_deadlines(plan)
        revisions.require_current(revision, fields_of(before), fields_of(plan))
        return plan

    return _revise(site, viewer, slug, replaced)


def end_contest(site: Site, viewer: Viewer, slug: str) -> ContestView:
    """Now, for everyone: late days and extensions end too. A freeze or a deadline that is still to come is dropped."""
    with _revising(site, viewer, slug) as (db, contest):
        plan, moment = plan_of(contest), now()
        if not contest.starts_at < moment < contest.closes_at:
            raise Conflict(say("$contest is not running.", contest=plan.title))

        def if_past(at: datetime | None) -> datetime | None:
            return at if at and at <= moment else None

        problems = tuple(replace(each, due_at=if_past(each.due_at)) for each in plan.problems)
        plan = replace(plan, ends_at=min(moment, plan.ends_at), freezes_at=if_past(plan.freezes_at), problems=problems)
        return _adopt(db, site, viewer, contest, plan, stopped_at=moment)


def move_problem(site: Site, viewer: Viewer, slug: str, problem: str, position: int) -> ContestView:
    """The first position is 0."""

    def moved(plan: ContestPlan) -> ContestPlan:
        others = [each for each in plan.problems if each.slug != problem]
        if len(others) == len(plan.problems):
            raise NotFound(say("This problem is not in that contest."))
        inputs.within(position, say("The position"), 0, len(others))
        chosen = [each for each in plan.problems if each.slug == problem]
        return replace(plan, problems=(*others[:position], *chosen, *others[position:]))

    return _revise(site, viewer, slug, moved)


def get_plan(site: Site, viewer: Viewer, slug: str) -> ContestPlan:
    viewer.require_organizer()
    with site.reading() as db:
        return plan_of(schedule.find_contest(db, slug))


def unfreeze(site: Site, viewer: Viewer, slug: str) -> ContestView:
    viewer.require_organizer()
    with site.writing() as db:
        contest = schedule.find_contest(db, slug)
        if not schedule.is_frozen(contest):
            raise Conflict(say("This contest is not frozen."))
        problem_ids = [entry.problem_id for entry in contest.problems]
        updating.lock_problems(db, problem_ids)
        # It shows more, but changes nobody's result.
        contest.unfrozen = True
        updating.rebuild(db, problem_ids, changed=())
        audit.record(db, viewer, "contest.unfreeze", contest.slug)
        return view_of(db, viewer, contest)


def rename_contest(site: Site, viewer: Viewer, slug: str, new_slug: str) -> str:
    """Gives the new slug as it is stored."""
    return _revise(site, viewer, slug, lambda plan: replace(plan, slug=new_slug)).slug


def _revise(site: Site, viewer: Viewer, slug: str, change: Callable[[ContestPlan], ContestPlan]) -> ContestView:
    with _revising(site, viewer, slug) as (db, contest):
        plan = change(plan_of(contest))
        # New times are a new decision, which takes the place of having ended it early.
        same = (plan.ends_at, plan.late_days) == (contest.ends_at, contest.late_days)
        return _adopt(db, site, viewer, contest, plan, stopped_at=contest.stopped_at if same else None)


@contextmanager
def _revising(site: Site, viewer: Viewer, slug: str) -> Iterator[tuple[Session, Contest]]:
    viewer.require_organizer()
    with site.writing() as db:
        take_turns(db, "contests")
        yield db, schedule.find_contest(db, slug)


def _adopt(
    db: Session, site: Site, viewer: Viewer, contest: Contest, plan: ContestPlan, stopped_at: datetime | None
) -> ContestView:
    def fields() -> dict[str, object]:
        return fields_of(plan_of(contest)) | {"overtime_until": contest.overtime_until}

    earlier = fields()
    _carry_out(db, site, viewer, contest, plan, stopped_at)
    changes = {name: value for name, value in fields().items() if value != earlier[name]}
    audit.record(db, viewer, "contest.update", contest.slug, **changes)
    return view_of(db, viewer, contest)


def _carry_out(
    db: Session, site: Site, viewer: Viewer, contest: Contest, plan: ContestPlan, stopped_at: datetime | None = None
) -> None:
    _check(plan, site.settings.max_team_size)
    slug = inputs.slug(plan.slug)
    if slug != contest.slug:
        taken = db.scalars(select(Contest.slug).where(Contest.id != contest.id)).all()
        if slug in taken:
            raise Conflict(say("There is a contest $slug already.", slug=slug))
        inputs.refuse_lookalike(slug, taken)
    problems = [_named(db, viewer, each.slug) for each in plan.problems]
    boards = tuple(dict.fromkeys(map(inputs.board, plan.boards))) or (
        next((board.name for board in queue.boards(db) if board.name != EMULATED), CPU),
    )
    if EMULATED in boards:
        raise Invalid(say("The emulator gives no time, so it cannot be a contest's board. Tests may use it anyway."))
    earlier = {entry.problem_id: entry for entry in contest.problems}
    touched = {*earlier, *(problem.id for problem in problems)}
    updating.lock_problems(db, touched)
    entries, what_counted, had_closed = [], _what_counts(contest), contest.id is not None and contest.closes_at <= now()
    for position, (problem, planned) in enumerate(zip(problems, plan.problems, strict=True)):
        db.refresh(problem)
        tasks = (current_version(problem).task,)
        entry = earlier.get(problem.id) or ContestProblem(problem_id=problem.id, problem=problem, tasks=tasks)
        entry.position, entry.points = position, planned.points
        entry.due_at, entry.bands = planned.due_at, planned.bands
        if plan.ends_at > now():
            # A contest that is opened again must not rank the results of two versions together.
            entry.tasks = tasks
        entries.append(entry)
    if plan.freezes_at != contest.freezes_at:
        contest.unfrozen = False
    tidied = {
        "slug": slug,
        "title": inputs.line(plan.title, say("The title")),
        "description": inputs.text(plan.description, say("The description"), limit=DESCRIPTION_LETTERS, required=False),
        "boards": boards,
        "required_files": _file_names(plan.required_files),
        "admission": Admission.BY_ORGANIZER if plan.private else plan.admission,
        "problems": entries,
        "stopped_at": stopped_at,
    }
    for name, value in (vars(plan) | tidied).items():
        setattr(contest, name, value)
    db.add(contest)
    db.flush()
    deadlines.work_out(db, contest)
    schedule.refuse_overlap(db, contest)
    if had_closed and contest.closes_at > now():
        for registration in db.scalars(select(Registration).filter_by(contest_id=contest.id)).all():
            teams.enrol_members(db, registration)
    if contest.ends_at > now():
        finals.forget(db, contest)
    if _what_counts(contest) != what_counted:
        updating.rebuild(db, touched, changed=[contest.id])


def _file_names(typed: Collection[str]) -> tuple[str, ...]:
    inputs.within(len(typed), say("The number of required files"), 0, MAX_REQUIRED_FILES)
    names = tuple(dict.fromkeys(inputs.line(name, say("The name of a required file")) for name in typed))
    if any("/" in name or "\\" in name or is_clutter(name) for name in names):
        raise Invalid(say("Name a required file without its folder. A hidden file cannot be required."))
    return names


def _what_counts(contest: Contest) -> object:
    """All that the rankings depend on, so that mending a title rebuilds nothing."""
    problems = {(entry.problem_id, entry.due_at, entry.closes_at) for entry in contest.problems}
    times = contest.starts_at, contest.freezes_at, contest.ends_at, contest.overtime_until
    return (
        problems,
        contest.boards,
        times,
        contest.finalists,
        contest.chooses_final,
        contest.private,
        privacy.is_apart(contest),
    )


def _check(plan: ContestPlan, max_team_size: int) -> None:
    inputs.moment(plan.starts_at, say("The start"))
    inputs.moment(plan.ends_at, say("The end"))
    if plan.ends_at <= plan.starts_at:
        raise Invalid(say("The end must be after the start."))
    if plan.freezes_at:
        inputs.moment(plan.freezes_at, say("The freeze"))
        if not plan.starts_at <= plan.freezes_at <= plan.ends_at:
            raise Invalid(say("The freeze must be between the start and the end."))
    inputs.within(len(plan.problems), say("The number of problems"), 0, MAX_PROBLEMS)
    inputs.within(len(plan.boards), say("The number of boards"), 0, MAX_BOARDS)
    inputs.within(plan.max_team_size, say("The team size"), 1, max_team_size)
    inputs.within(plan.accuracy_weight, say("The weight of accuracy"), 0, 1)
    inputs.within(plan.unsolved_speedup, say("The speedup of an unsolved problem"), 0.001, 1)
    inputs.within(plan.finalists, say("The number of finalists"), 0, 1000)
    inputs.quota(plan.quota_seconds)
    if plan.opens_sources and plan.standings_shown != StandingsShown.NAMES:
        raise Invalid(say("Source code can name its author, so it can be opened only with standings that show names."))
    for planned in plan.problems:
        inputs.within(planned.points, say("The points"), 0, 1_000_000)
    if len({planned.slug for planned in plan.problems}) < len(plan.problems):
        raise Invalid(say("A problem is listed twice."))
    _check_deadlines(plan)
    _check_terms(plan)


def _check_terms(plan: ContestPlan) -> None:
    inputs.within(plan.late_days, say("The number of late days"), 0, MAX_LATE_DAYS)
    if not 0 <= plan.late_penalty <= 1:
        raise Invalid(say("The late penalty is between 0% and 100% a day, which is a share from 0 to 1."))
    if plan.late_penalty and not plan.late_days:
        raise Invalid(say("A late penalty needs late days: say for how many days late work is still graded."))
    if plan.max_submissions is not None:
        inputs.within(plan.max_submissions, say("The cap on submissions"), 1, 1_000_000)
    for planned in plan.problems:
        bands.check(planned.bands)
        if planned.due_at and not plan.starts_at < planned.due_at <= plan.ends_at:
            raise Invalid(say("The deadline of $problem must be between the start and the end.", problem=planned.slug))


def _check_deadlines(plan: ContestPlan) -> None:
    for planned in plan.problems:
        if planned.due_at:
            inputs.moment(planned.due_at, say("The deadline"))


def _named(db: Session, viewer: Viewer, slug: str) -> Problem:
    try:
        return find_problem(db, viewer, inputs.slug(slug))
    except NotFound:
        raise Invalid(say("There is no problem $name.", name=slug)) from None
