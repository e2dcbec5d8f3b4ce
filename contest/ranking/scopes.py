"""Which submissions count where.

On each board a problem has an open ranking, one for each contest that it is in, and while such a contest has a freeze
to come or in force, one more that stops at the freeze.
"""

import threading
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from cachetools import LRUCache, cached
from sqlalchemy import ColumnElement, Select, and_, bindparam, exists, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from kerneljudge.contest import deadlines, privacy, schedule
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.contests import Contest, ContestProblem, Registration
from kerneljudge.contest.tables.courses import Choice
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.tables.submissions import Retrial, Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import submission_is_frozen
from kerneljudge.judge.result import Mode, Verdict

OPEN = "open"
# These say nothing about a submission, so they never take the place of an earlier result.
NOT_THE_CONTESTANTS_FAULT = (Verdict.JUDGE_ERROR, Verdict.PROBLEM_ERROR)
# Putting a condition together costs more than asking the database does, and every ranked result needs them.
CONDITIONS_KEPT = 256

_TASK_AND_CONTESTS = (
    select(ProblemVersion.task, Contest, ContestProblem.tasks, ContestProblem.due_at, ContestProblem.closes_at)
    .join_from(Problem, Problem.current)
    .outerjoin(ContestProblem, ContestProblem.problem_id == Problem.id)
    .outerjoin(Contest, Contest.id == ContestProblem.contest_id)
    .where(Problem.id == bindparam("problem_id"))
)


@dataclass(frozen=True)
class Scope:
    name: str
    # On `Submission`.
    condition: ColumnElement[bool]
    # The contest whose final measurements take the place of earlier results.
    measured_by: Contest | None = None
    # The ids of the submissions that take the place of their entrants' bests, where the contest lets them choose.
    chosen: Select[int | None] | None = None


class _Entry(NamedTuple):
    """Of a `ContestProblem`."""

    problem_id: int
    tasks: tuple[str, ...]
    due_at: datetime | None
    closes_at: datetime | None


@dataclass(frozen=True)
class _Conditions:
    graded: ColumnElement[bool]
    live: ColumnElement[bool]
    frozen: ColumnElement[bool] | None


def live_scope(contest: Contest) -> str:
    return f"contest:{contest.id}"


def frozen_scope(contest: Contest) -> str:
    return f"contest:{contest.id}:frozen"


def shows_frozen(contest: Contest, viewer: Viewer) -> bool:
    return schedule.is_frozen(contest) and not viewer.is_organizer


def scope_for(contest: Contest, viewer: Viewer) -> str:
    return frozen_scope(contest) if shows_frozen(contest, viewer) else live_scope(contest)


def is_timed(table: type[Submission] | type[Retrial]) -> ColumnElement[bool]:
    return and_(table.verdict == Verdict.ACCEPTED, table.speedup > 0, table.time_us > 0, table.reference_time_us > 0)


def scopes_of(db: Session, problem_id: int) -> list[Scope]:
    rows = db.execute(_TASK_AND_CONTESTS, {"problem_id": problem_id}).all()
    if not rows:
        return []
    scopes = [Scope(OPEN, _counts_in_the_open(problem_id, rows[0].task))]
    for _, contest, tasks, due_at, closes_at in rows:
        if contest is not None:
            conditions = _counts_in_contest(_Entry(problem_id, tasks, due_at, closes_at), contest)
            chosen = _chosen(Choice.submission_id, contest, problem_id)
            scopes.append(Scope(live_scope(contest), conditions.live, contest, chosen))
            if conditions.frozen is not None and not contest.unfrozen:
                chosen = _chosen(Choice.frozen_submission_id, contest, problem_id)
                scopes.append(Scope(frozen_scope(contest), conditions.frozen, chosen=chosen))
    return scopes


def counts_for_grade(contest: Contest, entry: ContestProblem) -> ColumnElement[bool]:
    """On `Submission`. Unlike a ranking, it takes late work, and knows no freeze and no final measurement."""
    return _counts_in_contest(_Entry(entry.problem_id, entry.tasks, entry.due_at, entry.closes_at), contest).graded


def _chosen(column: InstrumentedAttribute[int | None], contest: Contest, problem_id: int) -> Select[int | None] | None:
    if not contest.chooses_final:
        return None
    return select(column).where(Choice.contest_id == contest.id, Choice.problem_id == problem_id)


@lru_cache(CONDITIONS_KEPT)
def _counts_in_the_open(problem_id: int, task: str) -> ColumnElement[bool]:
    apart = privacy.submission_belongs_to(privacy.keeps_results_apart())
    return _ranks(problem_id, (task,)) & ~submission_is_frozen() & ~apart


def _terms(entry: _Entry, contest: Contest) -> Hashable:
    """All that a contest's conditions are made from."""
    return entry, contest.id, contest.starts_at, contest.ends_at, contest.freezes_at, tuple(contest.boards)


@cached(LRUCache(CONDITIONS_KEPT), key=_terms, lock=threading.Lock())
def _counts_in_contest(entry: _Entry, contest: Contest) -> _Conditions:
    competes = exists().where(
        Registration.contest_id == contest.id,
        Registration.entrant_id == Submission.entrant_id,
        schedule.competes(),
    )
    ranks = _ranks(entry.problem_id, entry.tasks)
    graded = and_(ranks, schedule.submitted_in(contest), Submission.board.in_(contest.boards), competes)
    counts = graded & deadlines.before_due(contest, entry.due_at or contest.ends_at)
    failed_again = exists().where(
        Retrial.submission_id == Submission.id,
        Retrial.contest_id == contest.id,
        Retrial.verdict.not_in((Verdict.ACCEPTED, *NOT_THE_CONTESTANTS_FAULT)),
    )
    frozen = counts & (Submission.received_at < contest.freezes_at) if contest.freezes_at else None
    return _Conditions(graded=graded, live=counts & ~failed_again, frozen=frozen)


def _ranks(problem_id: int, tasks: tuple[str, ...]) -> ColumnElement[bool]:
    versions = select(ProblemVersion.id).where(ProblemVersion.problem_id == problem_id, ProblemVersion.task.in_(tasks))
    return and_(
        Submission.problem_id == problem_id,
        Submission.mode == Mode.RANKED,
        is_timed(Submission),
        Submission.disqualified_for.is_(None),
        Submission.version_id.in_(versions),
        *(
            ~exists().where(Entrant.id == sender, Entrant.ban_reason.is_not(None))
            for sender in (Submission.entrant_id, Submission.author_id)
        ),
    )
