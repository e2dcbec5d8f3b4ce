"""Taking a submission in, and taking it back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from kerneljudge.contest import arrivals, audit, boards, inputs, privacy, problem_storage, queue, schedule
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict, Forbidden, Invalid, TooLarge
from kerneljudge.contest.problems.browsing import current_version
from kerneljudge.contest.ranking import finals
from kerneljudge.contest.settings import MEBIBYTE, Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions import cap, quotas
from kerneljudge.contest.submissions.lateness import lateness_of
from kerneljudge.contest.submissions.views import SubmissionView, view_of
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.blobs import digest_of, store_blob
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.problems import ProblemVersion, VersionState
from kerneljudge.contest.tables.queue import OPEN
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_problem, find_submission, is_own
from kerneljudge.judge import conventions
from kerneljudge.judge import submission as sources
from kerneljudge.judge.languages import needs_gpu
from kerneljudge.judge.platforms.emulated import has_gpu_kernels
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import Text, say


@dataclass(frozen=True, kw_only=True)
class Order:
    """One submission as it is asked for."""

    problem: str
    source: sources.Submission
    board: str | None
    mode: Mode
    # Its suffix says what board the submission is for. A `.cu` file beside the entry takes its place.
    main_file: str = ""
    has_gpu_kernels: bool = False

    @classmethod
    def read(
        cls, settings: Settings, problem: str, filename: str, content: bytes, board: str | None, mode: Mode
    ) -> Self:
        """It unpacks the file, so it is called before a transaction begins."""
        source, files = _unpack(settings, filename, content)
        try:
            main_file = next((name for name in files if needs_gpu(name, b"")), None) or conventions.main_file(files)
        except sources.SubmissionError:
            main_file = source.name  # The verdict will say what is wrong.
        kernels = has_gpu_kernels(files)
        return cls(problem=problem, source=source, board=board, mode=mode, main_file=main_file, has_gpu_kernels=kernels)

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
    # It came too late for its problem's contest, and does not count there.
    practice: bool = False
    # Says so in words, or that it is late.
    notice: Text | None = None
    days_late: int = 0
    # Where the contest has a cap.
    submissions_left: int | None = None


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
    key = read_key(idempotency_key)
    with receiving(site, viewer, [filename], key is not None) as received_at:
        order = Order.read(site.settings, slug, filename, content, board, mode)
        with site.writing() as db:
            lock_entrants(db, viewer)
            earlier = select(Submission).filter_by(author_id=viewer.id, idempotency_key=key)
            submission = db.scalar(earlier) if key else None
            if submission is None:
                submission = place(db, site.settings, viewer, order, received_at)
                submission.idempotency_key, state = key, queue.JobState.QUEUED
            elif order.is_repeat_of(submission):
                state = submission.job.state
            else:
                raise key_was_used()
            return _receipt(db, submission, state)


@contextmanager
def receiving(site: Site, viewer: Viewer, filenames: Iterable[str], repeatable: bool) -> Iterator[datetime]:
    """Around all that is done with submitted files, from unpacking to storing. Gives their time of receipt."""
    viewer.require_user()
    packed = any(name.lower().endswith(".zip") for name in filenames)
    with arrivals.stamped() as received_at, quotas.unpacking(site, viewer, repeatable) if packed else nullcontext():
        yield received_at


def _receipt(db: Session, submission: Submission, state: queue.JobState) -> Receipt:
    lateness = lateness_of(db, submission)
    capping = db.get_one(Contest, lateness.capped_by) if lateness.capped_by else None
    return Receipt(
        submission.id,
        state,
        submission.board,
        submission.mode,
        submission.received_at,
        practice=lateness.missed is not None,
        notice=lateness.notice,
        days_late=lateness.days,
        submissions_left=max(0, cap.left(db, capping, submission) or 0) if capping else None,
    )


def cancel(site: Site, viewer: Viewer, submission_id: int) -> SubmissionView:
    viewer.require_user()
    with site.writing() as db:
        submission = find_submission(db, viewer, submission_id)
        if not is_own(viewer, submission):
            viewer.require_organizer()
            audit.record_about(db, viewer, "submission.cancel", submission)
        job = db.get_one(queue.Job, submission.job_id)
        if not queue.cancel(db, job) and job.state is not queue.JobState.CANCELLED:
            raise Conflict(say("This submission has been judged already."))
        return view_of(db, viewer, submission)


def cancel_all(db: Session, which: ColumnElement[bool]) -> None:
    """Of the submissions that meet a condition. The solution of a proposal takes the problem's check with it."""
    own = select(queue.Job.id).where(
        queue.Job.state.in_(OPEN), queue.Job.id.in_(select(Submission.job_id).where(which))
    )
    checking = select(ProblemVersion).where(
        ProblemVersion.state == VersionState.CHECKING, ProblemVersion.id.in_(select(Submission.version_id).where(which))
    )
    checks = {version.job_id: version for version in db.scalars(checking)}
    # All are locked first, since cancelling one takes locks that the worker of another may wait for.
    wanted = queue.Job.id.in_(own.correlate(None)) | queue.Job.id.in_(checks)
    for job in db.scalars(select(queue.Job).where(wanted).order_by(queue.Job.id).with_for_update()).all():
        if queue.cancel(db, job) and (version := checks.get(job.id)):
            version.state, version.check_failure = VersionState.REFUSED, say("The check was cancelled.")


def read_source(settings: Settings, filename: str, content: bytes) -> sources.Submission:
    """What is wrong with the code inside is for the judge to say."""
    return _unpack(settings, filename, content)[0]


def _unpack(settings: Settings, filename: str, content: bytes) -> tuple[sources.Submission, dict[str, bytes]]:
    if len(content) > settings.max_submission_bytes:
        limit = f"{settings.max_submission_bytes / MEBIBYTE:g}"
        raise TooLarge(say("The file is too large: the limit is $limit MiB.", limit=limit))
    try:
        source = sources.Submission(filename, content)
        return source, source.files()
    except sources.SubmissionError as error:
        raise Invalid(error.text) from error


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
    contest = privacy.if_visible(db, viewer, schedule.running_contest(db, problem.id, received_at))
    entrant = entrant_for(db, viewer, contest)
    kinds = {kind for kind, cases in problem_storage.definition_of(db, version).cases.items() if cases}
    offered = boards.with_emulator(db, boards.boards_with(db, kinds, contest.boards if contest else ()), kinds)
    filename = order.main_file or order.source.name
    board = boards.choose_for_run(offered, order.board, filename, order.mode, order.has_gpu_kernels)
    quotas.admit_job(db, settings, viewer, entrant, contest, board)
    quotas.admit_source(db, settings, viewer, order.source.content)
    if contest:
        finals.wait_for(db, contest, problem.id)
    submission = enqueue(db, viewer, entrant, version, order.source, board, order.mode, received_at)
    if contest:
        cap.admit(db, contest, submission)
    return submission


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
