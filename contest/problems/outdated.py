"""Results that have left the leaderboards, because their problem now judges differently."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import schedule
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.tables.submissions import Rejudge, RejudgeState, Retrial, Submission
from kerneljudge.judge.result import Mode


@dataclass(frozen=True)
class Outdated:
    # Ranked ones, of any verdict.
    submissions: int
    # One that judges some of them with the version in use, and has not been applied yet.
    rejudge: int | None


def is_outdated() -> ColumnElement[bool]:
    """On `Submission`."""
    current = select(ProblemVersion.task).join(Problem.current).where(Problem.id == Submission.problem_id)
    own = select(ProblemVersion.task).where(ProblemVersion.id == Submission.version_id)
    return own.scalar_subquery() != current.scalar_subquery()


def outdated_results(db: Session, problem: Problem, *, spare_ended: bool = False) -> Outdated | None:
    """Those of a contest that has ended still count there, and are no concern of a later one."""
    if problem.current is None:
        return None
    tasks = db.execute(select(ProblemVersion.id, ProblemVersion.task).filter_by(problem_id=problem.id)).all()
    if not (earlier := [version_id for version_id, task in tasks if task != problem.current.task]):
        return None
    left = (
        (Submission.problem_id == problem.id)
        & Submission.version_id.in_(earlier)
        & (Submission.mode == Mode.RANKED)
        & Submission.verdict.is_not(None)
    )
    if spare_ended:
        left &= ~schedule.during_ended_contest()
    if not (count := db.scalar(select(func.count()).where(left))):
        return None
    rejudges = select(Rejudge.id).join(Retrial).join(Retrial.submission).where(Rejudge.state == RejudgeState.OPEN)
    return Outdated(count, db.scalar(rejudges.where(left, Retrial.version_id.not_in(earlier)).limit(1)))
