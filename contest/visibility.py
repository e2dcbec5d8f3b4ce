"""What is hidden from whom. Lists and single look-ups both filter by these conditions, so they cannot disagree."""

from functools import cache, lru_cache

from sqlalchemy import ColumnElement, Exists, and_, bindparam, exists, or_, select, true
from sqlalchemy.orm import InstrumentedAttribute, Session, aliased, joinedload

from kerneljudge.contest import inputs, privacy
from kerneljudge.contest.errors import NotFound
from kerneljudge.contest.tables.base import UtcDateTime, now
from kerneljudge.contest.tables.contests import Contest, ContestProblem
from kerneljudge.contest.tables.contributions import Contribution
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import say

# Putting a viewer's conditions together costs more than running them.
VIEWERS_KEPT = 256

_NOW = bindparam("now", callable_=now, type_=UtcDateTime)


def find_contest(db: Session, viewer: Viewer, slug: str) -> Contest:
    """For whatever a contestant or a visitor can ask. `schedule.find_contest` finds the private ones too."""
    contest = db.scalar(select(Contest).where(Contest.slug == slug)) if inputs.is_slug(slug) else None
    if visible := privacy.if_visible(db, viewer, contest):
        return visible
    raise NotFound(say("There is no such contest."))


def in_contest(problem_id: InstrumentedAttribute[int] | int, *conditions: ColumnElement[bool]) -> Exists:
    """Whether the problem is in a contest that meets the conditions."""
    found = exists().where(
        ContestProblem.problem_id == problem_id, ContestProblem.contest_id == Contest.id, *conditions
    )
    return found.correlate_except(ContestProblem, Contest)


@cache
def problem_is_public() -> ColumnElement[bool]:
    """Built once, since nearly every request needs it. The clock is read each time that it is run."""
    return problem_is_public_among()


def problem_is_public_among(*contests: ColumnElement[bool]) -> ColumnElement[bool]:
    """As if there were only the contests that meet the conditions."""
    # What one contest has shown, the next cannot hide: the standings of the first still link to it.
    shown = in_contest(Problem.id, Contest.starts_at <= _NOW, ~Contest.private, *contests)
    return and_(Problem.current_id.is_not(None), shown | (Problem.published & ~in_contest(Problem.id, *contests)))


@lru_cache(VIEWERS_KEPT)
def problem_is_visible(viewer: Viewer) -> ColumnElement[bool]:
    if viewer.is_organizer:
        return true()
    if viewer.id is None:
        return problem_is_public()
    entered = Contest.private.is_(True), Contest.starts_at <= _NOW, Contest.id.in_(privacy.contests_of(viewer.id))
    return problem_is_public() | in_contest(Problem.id, *entered)


def contributor_is_visible(viewer: Viewer) -> ColumnElement[bool]:
    """On `Problem`. Counting the problems that name someone would find their row in a contest of contributions."""
    if viewer.is_organizer:
        return true()
    version = aliased(ProblemVersion)
    hidden = exists().where(
        version.problem_id == Problem.id,
        Contribution.version_id == version.id,
        Contribution.contest_id == Contest.id,
        privacy.names_are_hidden(viewer),
    )
    return ~hidden.correlate_except(version, Contribution, Contest)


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
    concerned = ~Contest.private | privacy.sender_is_in(Contest.id)
    held = ~Contest.unfrozen, Contest.freezes_at <= Submission.received_at, concerned
    return in_contest(Submission.problem_id, *held, ~superseded.correlate_except(later, entry))


def submission_is_own(viewer: Viewer) -> ColumnElement[bool]:
    return or_(Submission.entrant_id.in_(viewer.entrant_ids), Submission.author_id.in_(viewer.entrant_ids))


def is_own(viewer: Viewer, submission: Submission) -> bool:
    return submission.entrant_id in viewer.entrant_ids or submission.author_id == viewer.id


@lru_cache(VIEWERS_KEPT)
def submission_is_visible(viewer: Viewer) -> ColumnElement[bool]:
    """Whether its verdict and figures may be seen."""
    if viewer.is_organizer:
        return true()
    shown = and_(
        Submission.mode == Mode.RANKED,
        Submission.problem_id.in_(select(Problem.id).where(problem_is_visible(viewer)).correlate(None)),
        ~submission_is_frozen(),
        ~privacy.submission_belongs_to(privacy.names_are_hidden(viewer)),
    )
    return or_(submission_is_own(viewer), shown)


def may_read_source(db: Session, viewer: Viewer, submission: Submission) -> bool:
    """For a visible submission. This goes for its logs and messages too, which quote the source."""
    if viewer.is_organizer or is_own(viewer, submission):
        return True
    during = Contest.starts_at <= submission.received_at, Contest.closes_at > submission.received_at
    # An outsider can practise on a problem while a private contest has it, and has agreed to nothing.
    concerned = ~Contest.private | (privacy.sender_is_in(Contest.id) & privacy.contest_is_visible(viewer))
    opened = in_contest(submission.problem_id, Contest.opens_sources.is_(True), *during, concerned)
    readable = opened & ~in_contest(submission.problem_id, Contest.closes_at > now())
    return db.scalars(select(readable).select_from(Submission).where(Submission.id == submission.id)).one()


def find_submission(db: Session, viewer: Viewer, submission_id: int) -> Submission:
    query = select(Submission).where(Submission.id == submission_id, submission_is_visible(viewer))
    if 0 < submission_id <= inputs.MAX_ID and (submission := db.scalar(query)):
        return submission
    raise NotFound(say("There is no such submission."))
