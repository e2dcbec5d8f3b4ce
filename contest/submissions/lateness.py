"""How a ranked submission stands to its deadline, and how to say so."""

from dataclasses import dataclass

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import deadlines, privacy
from kerneljudge.contest.tables.contests import Contest, ContestProblem
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import Text, say

_LAST_CONTEST = (
    select(Contest.id, Contest.title, Contest.ends_at, Contest.max_submissions)
    .add_columns(func.coalesce(ContestProblem.due_at, Contest.ends_at).label("due_at"))
    .join(Contest.problems)
    .where(ContestProblem.problem_id == bindparam("problem"), Contest.starts_at <= bindparam("at"))
    .join(Submission, Submission.id == bindparam("submission"))
    .where(~Contest.private | privacy.sender_is_in(Contest.id))
    .order_by(Contest.starts_at.desc())
    .limit(1)
)


@dataclass(frozen=True, kw_only=True)
class Lateness:
    # The title of the contest for which it came too late. It is then practice.
    missed: str | None = None
    # Above zero, it is graded with a penalty and not ranked.
    days: int = 0
    # Either of these in words.
    notice: Text | None = None
    # The id of the contest whose cap it counts against.
    capped_by: int | None = None


def lateness_of(db: Session, submission: Submission) -> Lateness:
    """In the last contest with its problem that had begun when it came."""
    at = submission.received_at
    wanted = {"submission": submission.id, "problem": submission.problem_id, "at": at}
    last = db.connection().execute(_LAST_CONTEST, wanted).first() if submission.mode is Mode.RANKED else None
    if last is None:
        return Lateness()
    capped_by = None if last.max_submissions is None else last.id
    if at < last.due_at:
        return Lateness(capped_by=capped_by)
    contest = db.get_one(Contest, last.id)
    deadline = deadlines.deadline_for(db, contest, submission.problem_id, submission.entrant_id)
    if at >= deadline.closes_at:
        if at >= contest.ends_at:
            text = say(
                "This came after the end of $contest. It is practice, and does not count there.", contest=last.title
            )
        else:
            text = say("This came after the problem's deadline. It is practice, and does not count in the contest.")
        return Lateness(missed=last.title, notice=text)
    if not (days := deadline.days_late(at)):
        return Lateness(capped_by=capped_by)
    text = say(
        "This is late: day $days after the deadline. It is graded with $penalty% off, and is not in the standings.",
        days=days,
        penalty=f"{deadlines.penalty(contest, days) * 100:.6g}",
    )
    return Lateness(days=days, notice=text, capped_by=capped_by)
