"""Until when an entrant's submission to a problem counts in a contest. Its time of receipt decides.

Before it is *due*, a submission is on time: it is ranked and graded. From then until it *closes*, which is the
contest's late days later, it is late: it is graded with a penalty, and not ranked. After that it is practice.
A problem is due at the contest's end, unless it has a deadline of its own or the entrant has an extension.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Exists, exists, func, select
from sqlalchemy.orm import Session

from kerneljudge.contest.tables.contests import Contest, ContestProblem
from kerneljudge.contest.tables.courses import Extension
from kerneljudge.contest.tables.submissions import Submission

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Deadline:
    due_at: datetime
    closes_at: datetime
    extended: bool = False

    def days_late(self, received_at: datetime) -> int:
        """A day that has begun counts."""
        return 0 if received_at < self.due_at else (received_at - self.due_at) // DAY + 1


def penalty(contest: Contest, days_late: int) -> float:
    """The share of the points that is taken off."""
    return min(1.0, days_late * contest.late_penalty)


def deadline_of(contest: Contest, entry: ContestProblem, extension: Extension | None = None) -> Deadline:
    due_at, closes_at = entry.due_at or contest.ends_at, entry.closes_at or contest.ends_at
    if extension is None:
        return Deadline(due_at, closes_at)
    own = min(extension.due_at, extension.closes_at)
    return Deadline(max(due_at, own), max(closes_at, extension.closes_at), extended=own > due_at)


def deadline_for(db: Session, contest: Contest, problem_id: int, entrant_id: int) -> Deadline:
    return deadline_of(contest, contest.entry_for(problem_id), db.get(Extension, (contest.id, entrant_id, problem_id)))


def work_out(db: Session, contest: Contest) -> None:
    """Store when everything closes, since the two databases do not add days to a time in the same way."""

    def closing(due_at: datetime, granted_at: datetime | None = None) -> datetime:
        closes_at, stop = due_at + contest.late_days * DAY, contest.stopped_at
        return closes_at if stop is None or (granted_at and granted_at > stop) else min(closes_at, stop)

    closings = [contest.ends_at]
    for entry in contest.problems:
        closings.append(closes_at := closing(entry.due_at or contest.ends_at))
        entry.closes_at = None if closes_at == contest.ends_at else closes_at
    for extension in db.scalars(select(Extension).filter_by(contest_id=contest.id)).all():
        extension.closes_at = closing(extension.due_at, extension.granted_at)
        closings.append(extension.closes_at)
    contest.overtime_until = max(closings) if max(closings) > contest.ends_at else None
    db.flush()


def before_closing(contest: Contest) -> ColumnElement[bool]:
    """On `Submission`: it is on time or late."""
    if not any(entry.closes_at for entry in contest.problems):
        return (Submission.received_at < contest.ends_at) | _within_extension(contest.id)
    closes_at = (
        select(func.coalesce(ContestProblem.closes_at, contest.ends_at))
        .where(ContestProblem.contest_id == contest.id, ContestProblem.problem_id == Submission.problem_id)
        .correlate_except(ContestProblem)
    )
    return (Submission.received_at < closes_at.scalar_subquery()) | _within_extension(contest.id)


def before_due(contest: Contest, due_at: datetime) -> ColumnElement[bool]:
    """On a `Submission` to a problem that is due then: it is on time."""
    extended = _within_extension(contest.id).where(Extension.due_at > Submission.received_at)
    return (Submission.received_at < due_at) | extended


def _within_extension(contest_id: int) -> Exists:
    found = exists().where(
        Extension.contest_id == contest_id,
        Extension.entrant_id == Submission.entrant_id,
        Extension.problem_id == Submission.problem_id,
        Extension.closes_at > Submission.received_at,
    )
    return found.correlate_except(Extension)
