"""Submissions as each viewer may see them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, selectinload

from kerneljudge.contest import inputs, queue, schedule
from kerneljudge.contest.accounts import names
from kerneljudge.contest.download import Download
from kerneljudge.contest.errors import Forbidden, Refusal
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.queue.watching import watcher_of
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions.lateness import lateness_of
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.blobs import load_blob
from kerneljudge.contest.tables.submissions import Retrial, Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import (
    find_contest,
    find_problems_called,
    find_submission,
    is_own,
    may_read_source,
    submission_is_own,
    submission_is_visible,
)
from kerneljudge.judge import submission as sources
from kerneljudge.judge.result import Mode, Result, Verdict
from kerneljudge.judge.text import Text, say

ENDED = (queue.JobState.FINISHED, queue.JobState.CANCELLED)
# A stream then ends, and the client's next request has its token checked again.
WATCH_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class SubmissionSummary:
    id: int
    problem: str
    # The name of the user or team that it counts for.
    user: str
    author: str
    board: str
    mode: Mode
    state: queue.JobState
    received_at: datetime
    verdict: Verdict | None
    # Against the reference time of its own run. A leaderboard pools those.
    speedup: float | None
    time_us: float | None
    accuracy: float | None
    disqualified: bool


@dataclass(frozen=True, kw_only=True)
class SubmissionView(SubmissionSummary):
    version: int
    own: bool
    # Without it, `result` has the verdict and the figures only.
    may_read_source: bool
    filename: str | None
    disqualified_for: str | None
    # In the queue; 1 is next.
    place: int | None
    expected_wait_seconds: float | None
    progress: Text | None
    # Why it is not moving, such as a board with no live worker.
    notice: Text | None
    result: Result | None
    # From the end of its contest, if it was among the leaders.
    final_result: Result | None
    # It came too late for its problem's contest, and does not count there.
    practice: bool = False
    # For its entrant and the organizers: above zero, it is graded with a penalty and not ranked.
    days_late: int = 0
    # Either of these in words.
    deadline_notice: Text | None = None


@dataclass(frozen=True, kw_only=True)
class Filter:
    # A slug or a title.
    problem: str | None = None
    contest: str | None = None
    # The name of a user or a team.
    user: str | None = None
    board: str | None = None
    mode: Mode | None = None
    verdict: Verdict | None = None
    # Only the viewer's and their team's.
    own: bool = False
    # Only those with a smaller id.
    before: int | None = None

    def query(self, db: Session, viewer: Viewer) -> Select[Submission]:
        query = select(Submission).where(submission_is_own(viewer) if self.own else submission_is_visible(viewer))
        if self.problem:
            query = query.where(Submission.problem_id.in_(find_problems_called(db, viewer, self.problem)))
        if self.contest:
            query = query.where(schedule.submitted_in(find_contest(db, viewer, self.contest)))
        if self.user:
            named = names.find(db, Entrant, self.user).id
            query = query.where((Submission.entrant_id == named) | (Submission.author_id == named))
        if self.board:
            query = query.where(Submission.board == inputs.board(self.board))
        if self.mode:
            query = query.where(Submission.mode == self.mode)
        if self.verdict:
            query = query.where(Submission.verdict == self.verdict)
        if self.before is not None:
            query = query.where(Submission.id < min(max(self.before, 0), inputs.MAX_ID))
        return query


def list_submissions(
    site: Site, viewer: Viewer, chosen: Filter, paging: Paging = FIRST_PAGE
) -> Page[SubmissionSummary]:
    """The newest first."""
    with site.reading() as db:
        return paging.fetch(db, with_names(chosen.query(db, viewer)).order_by(Submission.id.desc()), summary_of)


def get_submission(site: Site, viewer: Viewer, submission_id: int) -> SubmissionView:
    with site.reading() as db:
        return view_of(db, viewer, find_submission(db, viewer, submission_id))


def download_source(site: Site, viewer: Viewer, submission_id: int) -> Download:
    with site.reading() as db:
        submission = find_submission(db, viewer, submission_id)
        if not may_read_source(db, viewer, submission):
            viewer.require_user()
            raise Forbidden(say("Only its author and the organizers may read this source."))
        return Download(submission.filename, load_blob(db, submission.blob))


def source_files(site: Site, viewer: Viewer, submission_id: int) -> dict[str, bytes]:
    """The same with a zip unpacked."""
    source = download_source(site, viewer, submission_id)
    return sources.Submission(source.filename, source.content).files()


def watch(site: Site, viewer: Viewer, submission_id: int) -> AsyncIterator[SubmissionView]:
    """The submission now and after each change, until it has ended. A refusal is raised here, before the stream."""
    watcher_of(site).admit(viewer.id)
    with site.reading() as db:
        submission = find_submission(db, viewer, submission_id)
        return _changes(site, viewer, view_of(db, viewer, submission), submission.job.id)


def missed_contest(db: Session, submission: Submission) -> str | None:
    """The title of the contest for which a ranked submission came too late, unless another had begun by then."""
    return lateness_of(db, submission).missed


def with_names(query: Select[Submission]) -> Select[Submission]:
    related = (Submission.problem, Submission.entrant, Submission.author, Submission.job)
    return query.options(*map(selectinload, related))


def summary_of(submission: Submission) -> SubmissionSummary:
    return SubmissionSummary(
        id=submission.id,
        problem=submission.problem.slug,
        user=submission.entrant.name,
        author=submission.author.name,
        board=submission.board,
        mode=submission.mode,
        state=submission.job.state,
        received_at=submission.received_at,
        verdict=submission.verdict,
        speedup=submission.speedup,
        time_us=submission.time_us,
        accuracy=submission.accuracy,
        disqualified=submission.disqualified_for is not None,
    )


def view_of(db: Session, viewer: Viewer, submission: Submission) -> SubmissionView:
    readable = may_read_source(db, viewer, submission)
    inside = viewer.is_organizer or is_own(viewer, submission)
    status = queue.status(db, submission.job)
    judged, lateness = submission.verdict is not None, lateness_of(db, submission)
    return SubmissionView(
        **vars(summary_of(submission)),
        version=submission.version.number,
        own=is_own(viewer, submission),
        may_read_source=readable,
        filename=submission.filename if readable else None,
        disqualified_for=submission.disqualified_for if inside else None,
        place=status.place,
        expected_wait_seconds=status.expected_wait_seconds,
        progress=status.progress if readable else None,
        notice=status.notice,
        result=_shown(submission.result, viewer, readable) if judged else None,
        final_result=_shown(_final_result(db, viewer, submission), viewer, readable) if judged else None,
        practice=lateness.missed is not None,
        days_late=lateness.days if inside else 0,
        deadline_notice=lateness.notice if inside else None,
    )


def _final_result(db: Session, viewer: Viewer, submission: Submission) -> Result | None:
    finals = select(Retrial.result).where(Retrial.submission_id == submission.id, Retrial.contest_id.is_not(None))
    if not viewer.is_organizer:
        finals = finals.where(Retrial.contest_id.not_in(schedule.contests_held_back()))
    return db.scalar(finals.limit(1))


def _shown(result: Result | None, viewer: Viewer, readable: bool) -> Result | None:
    if result is None or viewer.is_organizer:
        return result
    if readable:
        return result.for_contestant()
    # Named field by field, so that whatever a result gains later is private until someone decides otherwise.
    return Result.of(
        result.verdict,
        say("Only its author and the organizers see the details of this result."),
        speedup=result.speedup,
        speedup_interval=result.speedup_interval,
        time_us=result.time_us,
        time_interval_us=result.time_interval_us,
        reference_time_us=result.reference_time_us,
        max_abs_error=result.max_abs_error,
        mean_abs_error=result.mean_abs_error,
        accuracy=result.accuracy,
        speed_of_light=result.speed_of_light,
        mode=result.mode,
        problem=result.problem,
        problem_version=result.problem_version,
    )


async def _changes(site: Site, viewer: Viewer, shown: SubmissionView, job_id: int) -> AsyncIterator[SubmissionView]:
    yield shown
    known = queue.JobStatus(**{name: getattr(shown, name) for name in queue.JobStatus.__dataclass_fields__})
    async with aclosing(watcher_of(site).follow(job_id, known, viewer.id, WATCH_SECONDS)) as statuses:
        async for status in statuses:
            if status.state in ENDED:
                with suppress(Refusal):
                    yield await asyncio.to_thread(get_submission, site, viewer, shown.id)
                return
            told = status if shown.may_read_source else replace(status, progress=None)
            if (latest := replace(shown, **vars(told))) != shown:
                yield (shown := latest)
