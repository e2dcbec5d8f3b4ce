"""What is hidden from whom. Lists and single look-ups both filter by these conditions, so they cannot disagree."""

from functools import cache

from sqlalchemy import ColumnElement, Exists, and_, bindparam, exists, or_, select, true
from sqlalchemy.orm import InstrumentedAttribute, Session, aliased, joinedload

from kerneljudge.contest import inputs
from kerneljudge.contest.errors import NotFound
from kerneljudge.contest.tables.base import UtcDateTime, now
from kerneljudge.contest.tables.contests import Contest, ContestProblem
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import say


def in_contest(problem_id: InstrumentedAttribute[int] | int, *conditions: ColumnElement[bool]) -> Exists:
    """Whether the problem is in a contest that meets the conditions."""
    found = exists().where(
        ContestProblem.problem_id == problem_id, ContestProblem.contest_id == Contest.id, *conditions
    )
    return found.correlate_except(ContestProblem, Contest)


@cache
def problem_is_public() -> ColumnElement[bool]:
    """Built once, since nearly every request needs it. The clock is read each time that it is run."""
    moment = bindparam("now", callable_=now, type_=UtcDateTime)
    # What one contest has shown, the next cannot hide: the standings of the first still link to it.
    shown = in_contest(Problem.id, Contest.starts_at <= moment)
    return and_(Problem.current_id.is_not(None), shown | (Problem.published & ~in_contest(Problem.id)))


def problem_is_visible(viewer: Viewer) -> ColumnElement[bool]:
    return true() if viewer.is_organizer else problem_is_public()


def find_problems_called(db: Session, viewer: Viewer, name: str) -> list[int]:
    """Ids. For what people type: a slug in any case, or a title in any language."""
    listed = select(Problem.id, Problem.slug, ProblemVersion.listing).outerjoin(Problem.current)
    listed = listed.where(problem_is_visible(viewer))
    if inputs.is_slug(name) and (exact := db.scalar(listed.where(Problem.slug == name))):
        return [exact]
    found = [
        problem_id
        for problem_id, slug, listing in db.execute(listed)
        if inputs.folded(name)
        in map(inputs.folded, [slug, *([listing.title, *listing.titles.values()] if listing else [])])
    ]
    if not found:
        raise NotFound(say("There is no such problem."))
    return found


def find_problem(db: Session, viewer: Viewer, slug: str) -> Problem:
    query = select(Problem).where(Problem.slug == slug, problem_is_visible(viewer)).options(joinedload(Problem.current))
    if inputs.is_slug(slug) and (problem := db.scalar(query)):
        return problem
    raise NotFound(say("There is no such problem."))


@cache
def submission_is_frozen() -> Exists:
    """Practice after the end is held back as well, or it would give away what was sent just before.

    A freeze that nobody lifts reaches only to the start of the problem's next contest.
    """
    later, entry = aliased(Contest), aliased(ContestProblem)
    superseded = exists().where(
        entry.problem_id == Submission.problem_id,
        entry.contest_id == later.id,
        later.starts_at >= Contest.ends_at,
        later.starts_at <= Submission.received_at,
    )
    held = ~Contest.unfrozen, Contest.freezes_at <= Submission.received_at
    return in_contest(Submission.problem_id, *held, ~superseded.correlate_except(later, entry))


def submission_is_own(viewer: Viewer) -> ColumnElement[bool]:
    return or_(Submission.entrant_id.in_(viewer.entrant_ids), Submission.author_id.in_(viewer.entrant_ids))


def is_own(viewer: Viewer, submission: Submission) -> bool:
    return submission.entrant_id in viewer.entrant_ids or submission.author_id == viewer.id


def submission_is_visible(viewer: Viewer) -> ColumnElement[bool]:
    """Whether its verdict and figures may be seen."""
    if viewer.is_organizer:
        return true()
    public_problems = select(Problem.id).where(problem_is_public()).correlate(None)
    public = and_(Submission.mode == Mode.RANKED, Submission.problem_id.in_(public_problems), ~submission_is_frozen())
    return or_(submission_is_own(viewer), public)


def may_read_source(db: Session, viewer: Viewer, submission: Submission) -> bool:
    """For a visible submission. This goes for its logs and messages too, which quote the source."""
    if viewer.is_organizer or is_own(viewer, submission):
        return True
    at = submission.received_at
    opened = in_contest(
        submission.problem_id, Contest.opens_sources.is_(True), Contest.starts_at <= at, Contest.ends_at > at
    )
    return db.scalars(select(opened & ~in_contest(submission.problem_id, Contest.ends_at > now()))).one()


def find_submission(db: Session, viewer: Viewer, submission_id: int) -> Submission:
    query = select(Submission).where(Submission.id == submission_id, submission_is_visible(viewer))
    if 0 < submission_id <= inputs.MAX_ID and (submission := db.scalar(query)):
        return submission
    raise NotFound(say("There is no such submission."))
