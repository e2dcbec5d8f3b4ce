"""Uploading, checking and publishing problems. A version never changes, and is checked before it judges."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, boards, inputs, problem_storage, queue, schedule
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.download import Download
from kerneljudge.contest.errors import Conflict, NotFound
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.problems import browsing, editing
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.blobs import load_blob
from kerneljudge.contest.tables.problems import Problem, ProblemVersion, VersionState
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import ANONYMOUS, Viewer
from kerneljudge.contest.visibility import find_problem
from kerneljudge.judge import problem as definitions
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import Text, say
from kerneljudge.judge.validation.report import ProblemReport


@dataclass(frozen=True, kw_only=True)
class VersionView:
    slug: str
    number: int
    digest: str
    state: VersionState
    current: bool
    # Whether the results of the current version would stay on the leaderboards if this one were published.
    keeps_results: bool
    # None: from the library.
    uploader: str | None
    created_at: datetime
    # Only while it is being checked.
    check: queue.JobStatus | None
    report: ProblemReport | None
    # Why there is no report.
    check_failure: Text | None


def upload(
    site: Site,
    viewer: Viewer,
    slug: str,
    filename: str,
    content: bytes,
    *,
    publish: bool = False,
    board: str | None = None,
    only_new: bool = False,
    use: bool = False,
    revision: str | None = None,
) -> VersionView:
    """A new problem or, unless `only_new`, a new version of one. A worker checks it before anything else happens.

    Once it has passed, `use` puts it to use unless that would take results off a leaderboard. `publish` puts it to use
    whatever that costs, and publishes the problem.
    """
    organizer_id = viewer.require_organizer()
    definition = problem_storage.read_upload(inputs.slug(slug), filename, content)
    with site.writing() as db:
        problem = find_or_add(db, definition.slug)
        if problem.id is None:
            refuse_lookalike(db, problem.slug)
        elif only_new and (problem.current or editing.latest_version(db, problem).state is not VersionState.REFUSED):
            text = say("There is a problem $slug already. Choose another slug, or edit that one.", slug=problem.slug)
            raise Conflict(text)
        editing.require_current(db, revision, problem, definition)
        version = problem_storage.add_version(db, problem, definition, VersionState.CHECKING, organizer_id)
        version.publish_when_sound, version.use_when_sound = publish, use
        board = boards.choose(boards.boards_for(db, definition), board)
        start_check(db, version, db.get_one(Entrant, organizer_id), board)
        audit.record(db, viewer, "problem.upload", problem.slug, version=version.number, publish=publish)
        return view_of(db, version)


def list_versions(site: Site, viewer: Viewer, slug: str, paging: Paging = FIRST_PAGE) -> Page[VersionView]:
    viewer.require_organizer()
    with site.reading() as db:
        query = select(ProblemVersion).where(ProblemVersion.problem_id == find_problem(db, viewer, slug).id)
        return paging.fetch(db, query.order_by(ProblemVersion.number.desc()), lambda version: view_of(db, version))


def get_version(site: Site, viewer: Viewer, slug: str, number: int) -> VersionView:
    with site.reading() as db:
        return view_of(db, _find(db, viewer, slug, number))


def download_version(site: Site, viewer: Viewer, slug: str, number: int) -> Download:
    with site.reading() as db:
        return as_zip(db, _find(db, viewer, slug, number), slug)


def get_definition(site: Site, viewer: Viewer, slug: str, number: int) -> definitions.Problem:
    with site.reading() as db:
        return problem_storage.definition_of(db, _find(db, viewer, slug, number))


def use_version(
    site: Site, viewer: Viewer, slug: str, number: int, *, revision: str | None = None, allow_weak: bool = False
) -> VersionView:
    """Judge with this version from now on. Whether the problem is published stays as it is.

    With `allow_weak`, also one that its check has refused, if only because a cheap trick would be accepted.
    """
    with site.writing() as db:
        version = _find(db, viewer, slug, number)
        if version.state is not VersionState.SOUND:
            if not allow_weak:
                raise Conflict(say("Only a version that has passed its check can be used."))
            report = ProblemReport.from_dict(version.report) if version.report else None
            if not (report and report.only_weak):
                raise Conflict(
                    say("Only a version whose one fault is that it is weak can be used without passing its check.")
                )
            reasons = ", ".join(sorted({finding.reason for finding in report.refusals}))
            audit.record(db, viewer, "problem.allow_weak", version.problem.slug, version=number, reason=reasons)
        take_turns(db, _lock_of(slug))
        db.refresh(version.problem)
        editing.require_current(db, revision, version.problem, problem_storage.definition_of(db, version))
        make_current(db, viewer, version)
        return view_of(db, version)


def set_published(site: Site, viewer: Viewer, slug: str, published: bool, *, at_once: bool = False) -> None:
    """A contest overrides this: its problems are hidden until it starts, and public from then on.

    With `at_once`, a wish that a contest overrides is refused, and not kept for later.
    """
    viewer.require_organizer()
    with site.writing() as db:
        problem = find_problem(db, viewer, slug)
        if published and problem.current_id is None:
            raise Conflict(say("No version of this problem has passed its check yet."))
        if at_once and (override := browsing.override_of(db, problem)) and override.public != published:
            raise Conflict(override.reason)
        problem.published = published
        audit.record(db, viewer, "problem.publish" if published else "problem.unpublish", slug)


def find_or_add(db: Session, slug: str) -> Problem:
    take_turns(db, _lock_of(slug))
    return db.scalar(select(Problem).where(Problem.slug == slug)) or Problem(slug=slug)


def refuse_lookalike(db: Session, slug: str) -> None:
    inputs.refuse_lookalike(slug, db.scalars(select(Problem.slug)).all())


def start_check(db: Session, version: ProblemVersion, entrant: Entrant, board: str) -> None:
    job = queue.enqueue(db, queue.JobKind.CHECK, problem_version_id=version.id, board=board, entrant=entrant.queue_key)
    version.job_id = job.id


def finish_check(db: Session, version: ProblemVersion, report: ProblemReport) -> None:
    version.report, version.trace = report.to_dict(), report.trace
    version.state = VersionState.SOUND if report.sound else VersionState.REFUSED
    if not report.sound:
        return
    updating.lock_problems(db, [version.problem_id])
    problem = version.problem
    db.refresh(problem)
    # Checks may end in another order than they were asked for.
    superseded = problem.current is not None and problem.current.number > version.number
    wished = version.publish_when_sound or (version.use_when_sound and _keeps_results(db, version))
    if problem.current is None or (wished and not superseded):
        make_current(db, ANONYMOUS, version)
    problem.published |= version.publish_when_sound


def make_current(db: Session, actor: Viewer, version: ProblemVersion) -> None:
    updating.lock_problems(db, [version.problem_id])
    problem = version.problem
    db.refresh(problem)
    changes_task = problem.current is not None and problem.current.task != version.task
    problem.current = version
    audit.record(db, actor, "problem.use_version", problem.slug, version=version.number)
    if changes_task:
        for contest in schedule.contests_with(db, problem.id):
            entry = next(each for each in contest.problems if each.problem_id == problem.id)
            entry.tasks = (*entry.tasks, version.task) if contest.ends_at <= now() else (version.task,)
        updating.rebuild(db, [problem.id])


def as_zip(db: Session, version: ProblemVersion, slug: str) -> Download:
    return Download(f"{slug}-{version.number}.zip", load_blob(db, version.blob), "application/zip")


def view_of(db: Session, version: ProblemVersion) -> VersionView:
    current = version.problem.current
    checking = version.state is VersionState.CHECKING
    return VersionView(
        slug=version.problem.slug,
        number=version.number,
        digest=version.digest,
        state=version.state,
        current=current is version,
        keeps_results=current is None or current.task == version.task,
        uploader=version.uploader.name if version.uploader else None,
        created_at=version.created_at,
        check=queue.status(db, db.get_one(queue.Job, version.job_id)) if checking else None,
        report=ProblemReport.from_dict(version.report) if version.report else None,
        check_failure=version.check_failure,
    )


def _keeps_results(db: Session, version: ProblemVersion) -> bool:
    current = version.problem.current
    ranked = exists().where(Submission.problem_id == version.problem_id, Submission.mode == Mode.RANKED)
    return current is None or current.task == version.task or not db.scalar(select(ranked))


def _lock_of(slug: str) -> str:
    return f"slug:{inputs.folded(slug)}"


def _find(db: Session, viewer: Viewer, slug: str, number: int) -> ProblemVersion:
    viewer.require_organizer()
    query = select(ProblemVersion).filter_by(problem_id=find_problem(db, viewer, slug).id, number=number)
    if 0 < number <= inputs.MAX_ID and (version := db.scalar(query)):
        return version
    raise NotFound(say("There is no such version."))
