"""An entrant's final submission to a problem, which counts in place of their best.

If it turns out wrong, or is disqualified, their best counts as if they had chosen none.
"""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.orm import Session

from kerneljudge.contest import arrivals, audit, deadlines, queue, schedule
from kerneljudge.contest.accounts import limits
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict, Forbidden, Refusal
from kerneljudge.contest.ranking import finals, updating
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import Contest, Registration
from kerneljudge.contest.tables.courses import Choice
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_submission
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.judge.text import say

CHOICES_PER_WINDOW = 100


@dataclass(frozen=True)
class ChoiceView:
    chosen: bool
    # Whether the viewer can change that now.
    open: bool


def choose(site: Site, viewer: Viewer, submission_id: int, chosen: bool = True) -> None:
    """An entrant may while they can still submit, and an organizer at any time. It need not be judged yet."""
    user_id = viewer.require_user()
    with arrivals.stamped() as asked_at, site.writing() as db:
        submission = find_submission(db, viewer, submission_id)
        limits.spend(db, {f"choice {user_id}": CHOICES_PER_WINDOW})
        updating.share_problem(db, submission.problem_id)
        contest = _contest_of(db, viewer, submission)
        _require_open(db, viewer, contest, submission, asked_at, chosen)
        take_turns(db, f"choice:{submission.entrant_id}")
        key = {"contest_id": contest.id, "entrant_id": submission.entrant_id, "problem_id": submission.problem_id}
        choice = db.get(Choice, key) or Choice(**key)
        if chosen == (choice.submission_id == submission.id):
            return
        choice.submission_id = submission.id if chosen else None
        if contest.freezes_at is None or asked_at < contest.freezes_at:
            choice.frozen_submission_id = choice.submission_id
        db.add(choice)
        updating.follow_choice(db, contest, submission)
        finals.wait_for(db, contest, submission.problem_id)
        if submission.entrant_id not in viewer.entrant_ids:
            action = "submission.choose" if chosen else "submission.unchoose"
            audit.record_about(db, viewer, action, submission)


def choice_of(site: Site, viewer: Viewer, submission_id: int) -> ChoiceView | None:
    """None where there is no choice, or it is none of the viewer's business."""
    with site.reading() as db:
        submission, chosen = find_submission(db, viewer, submission_id), None
        try:
            contest = _contest_of(db, viewer, submission)
            choice = db.get(Choice, (contest.id, submission.entrant_id, submission.problem_id))
            chosen = choice is not None and choice.submission_id == submission.id
            _require_open(db, viewer, contest, submission, now(), not chosen)
        except Refusal:
            return None if chosen is None else ChoiceView(chosen, open=False)
        return ChoiceView(chosen, open=True)


def _contest_of(db: Session, viewer: Viewer, submission: Submission) -> Contest:
    if not viewer.is_organizer and submission.entrant_id not in viewer.entrant_ids:
        raise Forbidden(say("Only its entrant and the organizers may choose this submission."))
    contest = schedule.running_contest(db, submission.problem_id, submission.received_at)
    if (
        contest is None
        or submission.mode is not Mode.RANKED
        or db.get(Registration, (contest.id, submission.entrant_id)) is None
        or submission.received_at >= _closes_at(db, contest, submission)
    ):
        raise Conflict(say("Only a ranked submission that counts in a contest can be the final one."))
    if not contest.chooses_final:
        raise Conflict(say("In this contest the best submission counts, and there is no choice."))
    return contest


def _require_open(
    db: Session, viewer: Viewer, contest: Contest, submission: Submission, at: datetime, choosing: bool
) -> None:
    if not viewer.is_organizer and at >= _closes_at(db, contest, submission):
        raise Conflict(say("The deadline has passed, so your final submission can no longer be changed."))
    failed = submission.verdict not in (None, Verdict.ACCEPTED) or submission.job.state is queue.JobState.CANCELLED
    if choosing and (failed or submission.disqualified_for is not None):
        raise Conflict(say("This submission has no result that counts, so it cannot be the final one."))


def _closes_at(db: Session, contest: Contest, submission: Submission) -> datetime:
    return deadlines.deadline_for(db, contest, submission.problem_id, submission.entrant_id).closes_at
