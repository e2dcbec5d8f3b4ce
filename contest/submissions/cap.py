"""A contest's cap on each entrant's ranked submissions to one problem."""

from collections import Counter

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import deadlines, queue, schedule
from kerneljudge.contest.errors import Conflict
from kerneljudge.contest.ranking.scopes import NOT_THE_CONTESTANTS_FAULT
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.problems import ProblemVersion
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import say


def used(db: Session, contest: Contest, *which: ColumnElement[bool]) -> Counter[tuple[int, int]]:
    """By entrant id and problem id. One that waits is used. It comes back if it is cancelled, if the judge or the
    problem was at fault, or if a change to the problem has made its result void.
    """
    keys = Submission.entrant_id, Submission.problem_id, ProblemVersion.task
    query = (
        select(*keys, func.count())
        .join(Submission.version)
        .join(Submission.job)
        .where(schedule.submitted_in(contest), Submission.mode == Mode.RANKED, *which)
        .where(queue.Job.state != queue.JobState.CANCELLED)
        .where(Submission.verdict.is_(None) | Submission.verdict.not_in(NOT_THE_CONTESTANTS_FAULT))
    )
    tasks, counts = {entry.problem_id: entry.tasks for entry in contest.problems}, Counter[tuple[int, int]]()
    for entrant_id, problem_id, task, count in db.execute(query.group_by(*keys)):
        counts[entrant_id, problem_id] += count if task in tasks[problem_id] else 0
    return counts


def left(db: Session, contest: Contest, submission: Submission) -> int | None:
    """After this one, which is stored already. Below zero if it is one too many, and None if no cap holds for it."""
    if contest.max_submissions is None or submission.mode is not Mode.RANKED:
        return None
    entrant_id, problem_id = submission.entrant_id, submission.problem_id
    if submission.received_at >= deadlines.deadline_for(db, contest, problem_id, entrant_id).closes_at:
        return None
    own = Submission.entrant_id == entrant_id, Submission.problem_id == problem_id
    return contest.max_submissions - used(db, contest, *own).total()


def admit(db: Session, contest: Contest, submission: Submission) -> None:
    """The caller holds the entrant's lock, so two requests cannot both take the last one."""
    if (left(db, contest, submission) or 0) < 0:
        raise Conflict(
            say(
                "You have used all your ranked submissions to this problem: the limit is $limit. "
                "Tests and benchmarks still run.",
                limit=contest.max_submissions,
            )
        )
