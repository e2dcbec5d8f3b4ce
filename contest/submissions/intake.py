"""Taking a submission in, and taking it back."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, boards, inputs, problem_storage, queue, schedule
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict, Forbidden, Invalid, TooLarge
from kerneljudge.contest.problems.browsing import current_version
from kerneljudge.contest.settings import MEBIBYTE, Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions import quotas
from kerneljudge.contest.submissions.views import SubmissionView, view_of
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.blobs import digest_of, store_blob
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.problems import ProblemVersion
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_problem, find_submission, is_own
from kerneljudge.judge import submission as sources
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import say


@dataclass(frozen=True, kw_only=True)
class Order:
    """One submission as it is asked for."""

    problem: str
    source: sources.Submission
    board: str | None
    mode: Mode

    def is_repeat_of(self, earlier: Submission) -> bool:
        return (self.problem, self.mode, digest_of(self.source.content)) == (
            earlier.problem.slug,
            earlier.mode,
            earlier.blob,
        ) and (not self.board or inputs.board(self.board) == earlier.board)


@dataclass(frozen=True)
class Receipt:
    id: int
    state: queue.JobState
    board: str
    mode: Mode
    received_at: datetime


def submit(
    site: Site,
    viewer: Viewer,
    slug: str,
    filename: str,
    content: bytes,
    *,
    board: str | None = None,
    mode: Mode = Mode.RANKED,
    idempotency_key: str | None = None,
) -> Receipt:
    """A key that the viewer has used before gives that submission again, and queues nothing."""
    received_at = now()
    author_id = viewer.require_user()
    order = Order(problem=slug, source=read_source(site.settings, filename, content), board=board, mode=mode)
    key = read_key(idempotency_key)
    with site.writing() as db:
        lock_entrants(db, viewer)
        submission = db.scalar(select(Submission).filter_by(author_id=author_id, idempotency_key=key)) if key else None
        if submission is None:
            submission = place(db, site.settings, viewer, order, received_at)
            submission.idempotency_key, state = key, queue.JobState.QUEUED
        elif order.is_repeat_of(submission):
            state = submission.job.state
        else:
            raise key_was_used()
        return Receipt(submission.id, state, submission.board, submission.mode, submission.received_at)


def cancel(site: Site, viewer: Viewer, submission_id: int) -> SubmissionView:
    viewer.require_user()
    with site.writing() as db:
        submission = find_submission(db, viewer, submission_id)
        if not is_own(viewer, submission):
            viewer.require_organizer()
            audit.record(db, viewer, "submission.cancel", submission.id)
        job = db.get_one(queue.Job, submission.job_id)
        if not queue.cancel(db, job) and job.state is not queue.JobState.CANCELLED:
            raise Conflict(say("This submission has been judged already."))
        return view_of(db, viewer, submission)


def read_source(settings: Settings, filename: str, content: bytes) -> sources.Submission:
    """What is wrong with the code inside is for the judge to say."""
    if len(content) > settings.max_submission_bytes:
        limit = f"{settings.max_submission_bytes / MEBIBYTE:g}"
        raise TooLarge(say("The file is too large: the limit is $limit MiB.", limit=limit))
    try:
        source = sources.Submission(filename, content)
        source.files()
    except sources.SubmissionError as error:
        raise Invalid(error.text) from error
    return source


def read_key(idempotency_key: str | None) -> str | None:
    return inputs.line(idempotency_key or "", say("The idempotency key"), required=False) or None


def key_was_used() -> Conflict:
    return Conflict(say("This idempotency key was used for something else."))


def lock_entrants(db: Session, viewer: Viewer) -> None:
    """Requests that arrive together must not each see the same room in a quota, or the same unused key."""
    take_turns(db, *(f"entrant:{entrant_id}" for entrant_id in viewer.entrant_ids))


def place(db: Session, settings: Settings, viewer: Viewer, order: Order, received_at: datetime) -> Submission:
    problem = find_problem(db, viewer, order.problem)
    version = current_version(problem)
    contest = schedule.running_contest(db, problem.id, received_at)
    entrant = entrant_for(db, viewer, contest)
    offered = boards.boards_for(db, problem_storage.definition_of(db, version), contest.boards if contest else ())
    board = boards.choose(offered, order.board, order.source.name)
    quotas.admit_job(db, settings, viewer, entrant, contest, board)
    quotas.admit_source(db, settings, viewer, order.source.content)
    return enqueue(db, viewer, entrant, version, order.source, board, order.mode, received_at)


def enqueue(
    db: Session,
    viewer: Viewer,
    entrant: Entrant,
    version: ProblemVersion,
    source: sources.Submission,
    board: str,
    mode: Mode,
    received_at: datetime,
) -> Submission:
    submission = Submission(
        problem_id=version.problem_id,
        version_id=version.id,
        author_id=viewer.require_user(),
        entrant_id=entrant.id,
        board=board,
        mode=mode,
        filename=source.name,
        blob=store_blob(db, source.content),
        received_at=received_at,
    )
    db.add(submission)
    db.flush()
    submission.job_id = queue.enqueue(
        db,
        queue.JobKind.JUDGE,
        problem_version_id=version.id,
        board=board,
        entrant=entrant.queue_key,
        submission_id=submission.id,
        mode=mode,
    ).id
    return submission


def entrant_for(db: Session, viewer: Viewer, contest: Contest | None) -> Entrant:
    """In a contest, whichever of the viewer and their team is registered. Elsewhere their team, if they have one."""
    registration = schedule.registration_of(db, viewer, contest) if contest else None
    if contest and registration is None and not viewer.is_organizer:
        raise Forbidden(say("Register for $contest first.", contest=contest.title))
    if registration and registration.disqualified_for is not None:
        raise Forbidden(say("You are disqualified from this contest: $reason", reason=registration.disqualified_for))
    entrant = registration.entrant if registration else db.get_one(Entrant, viewer.entrant_ids[0])
    if entrant.ban_reason is not None:
        raise Forbidden(say("$name is banned: $reason", name=entrant.name, reason=entrant.ban_reason))
    return entrant
