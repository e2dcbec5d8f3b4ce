"""Judging submissions again, with each problem's current version. Nothing changes until an organizer applies it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session, aliased, selectinload, undefer

from kerneljudge.contest import audit, inputs, queue, schedule
from kerneljudge.contest.errors import Conflict, Invalid, NotFound
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.problems.outdated import is_outdated
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.ranking.scopes import NOT_THE_CONTESTANTS_FAULT
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions.views import Filter, with_names
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import Contest, ContestProblem
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.tables.submissions import Rejudge, RejudgeState, Retrial, Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.judge.text import Text, say

MAX_SUBMISSIONS = 10_000


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Ranked submissions that meet all of these. Those named by id may be of any mode."""

    reason: str
    problem: str | None = None
    contest: str | None = None
    user: str | None = None
    board: str | None = None
    verdict: Verdict | None = None
    submission_ids: tuple[int, ...] = ()
    # Only those that an earlier version of the problem judged.
    outdated: bool = False
    # Not those that came during a contest which has ended, so that its standings and grades stay.
    spare_ended: bool = False


@dataclass(frozen=True, kw_only=True)
class RejudgeView:
    id: int
    reason: str
    organizer: str
    state: RejudgeState
    created_at: datetime
    total: int
    judged: int
    changed_verdicts: int
    # The slugs of the contests that have ended, and whose standings may change if this one is applied.
    ended_contests: tuple[str, ...] = ()
    # Why it can no longer be applied.
    obsolete: Text | None = None


@dataclass(frozen=True, kw_only=True)
class Change:
    submission_id: int
    problem: str
    user: str
    board: str
    verdict_before: Verdict | None
    speedup_before: float | None
    # None until it has run.
    verdict_after: Verdict | None
    speedup_after: float | None
    message: str | None
    # The sentences of `message`.
    explanation: tuple[Text, ...]
    # False where the judge or the problem was at fault: the earlier result then stays.
    takes_effect: bool


def start_rejudge(site: Site, viewer: Viewer, selection: Selection) -> RejudgeView:
    organizer_id = viewer.require_organizer()
    rejudge = Rejudge(reason=inputs.line(selection.reason, say("The reason")), organizer_id=organizer_id)
    with site.writing() as db:
        submissions = _select(db, viewer, selection)
        db.add(rejudge)
        db.flush()
        for submission in submissions:
            version_id = submission.problem.current_id or submission.version_id
            job = queue.enqueue(
                db,
                queue.JobKind.REJUDGE,
                problem_version_id=version_id,
                board=submission.board,
                entrant=submission.entrant.queue_key,
                submission_id=submission.id,
                mode=submission.mode,
                batch=_batch(rejudge),
            )
            db.add(Retrial.of(submission, version_id, job.id, rejudge_id=rejudge.id))
        audit.record(db, viewer, "rejudge.start", rejudge.id, reason=rejudge.reason, submissions=len(submissions))
        return _view(db, rejudge)


def list_rejudges(site: Site, viewer: Viewer, paging: Paging = FIRST_PAGE) -> Page[RejudgeView]:
    viewer.require_organizer()
    with site.reading() as db:
        return paging.fetch(db, select(Rejudge).order_by(Rejudge.id.desc()), lambda rejudge: _view(db, rejudge))


def get_rejudge(site: Site, viewer: Viewer, rejudge_id: int) -> RejudgeView:
    with site.reading() as db:
        return _view(db, _find(db, viewer, rejudge_id))


def list_changes(site: Site, viewer: Viewer, rejudge_id: int, paging: Paging = FIRST_PAGE) -> Page[Change]:
    """The preview. Changed verdicts come first."""
    with site.reading() as db:
        query = select(Retrial).filter_by(rejudge_id=_find(db, viewer, rejudge_id).id)
        query = query.order_by(func.coalesce(Retrial.verdict == Retrial.earlier_verdict, True), Retrial.id)
        return paging.fetch(db, query.options(selectinload(Retrial.submission), undefer(Retrial.result)), _change)


def apply_rejudge(site: Site, viewer: Viewer, rejudge_id: int) -> RejudgeView:
    with site.writing() as db:
        rejudge = _find_open(db, viewer, rejudge_id)
        if waiting := queue.open_jobs(db, batch=_batch(rejudge)):
            raise Conflict(say("$count submissions are still being judged again.", count=waiting))
        counting = Retrial.rejudge_id == rejudge.id, Retrial.verdict.not_in(NOT_THE_CONTESTANTS_FAULT)
        problem_ids = db.scalars(select(Submission.problem_id).join(Retrial).where(*counting).distinct()).all()
        updating.lock_problems(db, problem_ids)
        if reason := _obsolete(db, rejudge):
            raise Conflict(reason)
        replaced = select(Retrial.submission_id).where(*counting).correlate(None)
        applied_since = (
            select(Rejudge.id).join(Retrial).where(Rejudge.id > rejudge.id, Rejudge.state == RejudgeState.APPLIED)
        )
        if newer := db.scalar(applied_since.where(Retrial.submission_id.in_(replaced)).limit(1)):
            raise Conflict(say("Rejudge $number is newer, and has replaced some of these results.", number=newer))
        for retrial in db.scalars(select(Retrial).where(*counting).options(selectinload(Retrial.submission))).all():
            assert retrial.result
            retrial.submission.keep(retrial.result)
            retrial.submission.version_id = retrial.version_id
        # A final measurement was of the result that has just been replaced.
        db.execute(delete(Retrial).where(Retrial.contest_id.is_not(None), Retrial.submission_id.in_(replaced)))
        updating.rebuild(db, problem_ids, changed=[contest.id for contest in _ended_contests(db, rejudge)])
        rejudge.state = RejudgeState.APPLIED
        audit.record(db, viewer, "rejudge.apply", rejudge.id, reason=rejudge.reason)
        return _view(db, rejudge)


def discard_rejudge(site: Site, viewer: Viewer, rejudge_id: int) -> RejudgeView:
    with site.writing() as db:
        rejudge = _find_open(db, viewer, rejudge_id)
        for job in db.scalars(select(queue.Job).filter_by(batch=_batch(rejudge), finished_at=None)).all():
            queue.cancel(db, job)
        rejudge.state = RejudgeState.DISCARDED
        audit.record(db, viewer, "rejudge.discard", rejudge.id, reason=rejudge.reason)
        return _view(db, rejudge)


def _select(db: Session, viewer: Viewer, selection: Selection) -> Sequence[Submission]:
    ids = selection.submission_ids
    chosen = Filter(
        problem=selection.problem,
        contest=selection.contest,
        user=selection.user,
        board=selection.board,
        verdict=selection.verdict,
        mode=None if ids else Mode.RANKED,
    )
    query = chosen.query(db, viewer).where(Submission.verdict.is_not(None))
    if ids:
        inputs.within(len(ids), say("The number of submissions"), 1, MAX_SUBMISSIONS)
        query = query.where(Submission.id.in_([each for each in ids if 0 < each <= inputs.MAX_ID]))
    if selection.outdated:
        query = query.where(is_outdated())
    spared = query.where(~schedule.during_ended_contest()) if selection.spare_ended else query
    submissions = db.scalars(with_names(spared).order_by(Submission.id).limit(MAX_SUBMISSIONS + 1)).all()
    if not submissions and db.scalar(select(query.exists())):
        raise Invalid(
            say("All the submissions that match are in contests that have ended, which were to be left alone.")
        )
    if not submissions:
        raise Invalid(say("No judged submission matches."))
    if len(submissions) > MAX_SUBMISSIONS:
        raise Invalid(say("More than $limit submissions match. Choose fewer at a time.", limit=MAX_SUBMISSIONS))
    return submissions


def _batch(rejudge: Rejudge) -> str:
    return f"rejudge:{rejudge.id}"


def _find(db: Session, viewer: Viewer, rejudge_id: int) -> Rejudge:
    viewer.require_organizer()
    if rejudge := inputs.by_id(db, Rejudge, rejudge_id):
        return rejudge
    raise NotFound(say("There is no such rejudge."))


def _find_open(db: Session, viewer: Viewer, rejudge_id: int) -> Rejudge:
    rejudge = _find(db, viewer, rejudge_id)
    db.refresh(rejudge, with_for_update={"key_share": True})
    if rejudge.state is not RejudgeState.OPEN:
        raise Conflict(say("This rejudge has been applied or discarded already."))
    return rejudge


def _view(db: Session, rejudge: Rejudge) -> RejudgeView:
    changed = (Retrial.verdict != Retrial.earlier_verdict) & Retrial.verdict.not_in(NOT_THE_CONTESTANTS_FAULT)
    counts = select(func.count(), func.count(Retrial.verdict), func.count().filter(changed))
    total, judged, changed_verdicts = db.execute(counts.where(Retrial.rejudge_id == rejudge.id)).one()
    ended = _ended_contests(db, rejudge) if rejudge.state is RejudgeState.OPEN else ()
    return RejudgeView(
        id=rejudge.id,
        reason=rejudge.reason,
        organizer=rejudge.organizer.name,
        state=rejudge.state,
        created_at=rejudge.created_at,
        total=total,
        judged=judged,
        changed_verdicts=changed_verdicts,
        ended_contests=tuple(each.slug for each in ended),
        obsolete=_obsolete(db, rejudge) if rejudge.state is RejudgeState.OPEN else None,
    )


def _obsolete(db: Session, rejudge: Rejudge) -> Text | None:
    """Results from a version that judges differently from the one in use would be on no leaderboard."""
    used, current = aliased(ProblemVersion), aliased(ProblemVersion)
    differing = (
        select(Problem.slug, used.number.label("used"), current.number.label("current"))
        .join(used, used.problem_id == Problem.id)
        .join(current, current.id == Problem.current_id)
        .where(used.id.in_(select(Retrial.version_id).filter_by(rejudge_id=rejudge.id)), used.task != current.task)
    )
    if (found := db.execute(differing.limit(1)).first()) is None:
        return None
    return say(
        "This rejudge used version $used of $problem. Version $current is in use now, and judges differently. "
        "Discard this rejudge, or use that version again.",
        problem=found.slug,
        used=found.used,
        current=found.current,
    )


def _ended_contests(db: Session, rejudge: Rejudge) -> Sequence[Contest]:
    received = (
        select(Submission.id)
        .join(Retrial)
        .where(Retrial.rejudge_id == rejudge.id, Submission.problem_id == ContestProblem.problem_id)
        .where(Submission.received_at >= Contest.starts_at, Submission.received_at < Contest.closes_at)
    )
    ended = select(Contest).where(
        Contest.closes_at <= now(), Contest.problems.any(received.exists().correlate_except(Submission, Retrial))
    )
    return db.scalars(ended.order_by(Contest.slug)).all()


def _change(retrial: Retrial) -> Change:
    submission = retrial.submission
    return Change(
        submission_id=submission.id,
        problem=submission.problem.slug,
        user=submission.entrant.name,
        board=submission.board,
        verdict_before=retrial.earlier_verdict,
        speedup_before=retrial.earlier_speedup,
        verdict_after=retrial.verdict,
        speedup_after=retrial.speedup,
        message=retrial.result.message if retrial.result else None,
        explanation=retrial.result.explanation if retrial.result else (),
        takes_effect=retrial.verdict not in (None, *NOT_THE_CONTESTANTS_FAULT),
    )
