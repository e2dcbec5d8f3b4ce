"""Which submissions count where.

On each board a problem has an open ranking, one for each contest that it is in, and while such a contest has a freeze
to come or in force, one more that stops at the freeze.
"""

import threading
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache

from cachetools import LRUCache, cached
from sqlalchemy import ColumnElement, and_, bindparam, exists, select
from sqlalchemy.orm import Session

from kerneljudge.contest import privacy, schedule
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.contests import Contest, ContestProblem, Registration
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
    select(ProblemVersion.task, Contest, ContestProblem.tasks)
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


@dataclass(frozen=True)
class _Conditions:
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
    for _, contest, tasks in rows:
        if contest is not None:
            conditions = _counts_in_contest(problem_id, tasks, contest)
            scopes.append(Scope(live_scope(contest), conditions.live, contest))
            if conditions.frozen is not None and not contest.unfrozen:
                scopes.append(Scope(frozen_scope(contest), conditions.frozen))
    return scopes


@lru_cache(CONDITIONS_KEPT)
def _counts_in_the_open(problem_id: int, task: str) -> ColumnElement[bool]:
    apart = privacy.submission_belongs_to(privacy.keeps_results_apart())
    return _ranks(problem_id, (task,)) & ~submission_is_frozen() & ~apart


def _terms(problem_id: int, tasks: tuple[str, ...], contest: Contest) -> Hashable:
    """All that a contest's conditions are made from."""
    return problem_id, tasks, contest.id, contest.starts_at, contest.ends_at, contest.freezes_at, tuple(contest.boards)


@cached(LRUCache(CONDITIONS_KEPT), key=_terms, lock=threading.Lock())
def _counts_in_contest(problem_id: int, tasks: tuple[str, ...], contest: Contest) -> _Conditions:
    competes = exists().where(
        Registration.contest_id == contest.id,
        Registration.entrant_id == Submission.entrant_id,
        schedule.competes(),
    )
    counts = and_(
        _ranks(problem_id, tasks), schedule.submitted_in(contest), Submission.board.in_(contest.boards), competes
    )
    failed_again = exists().where(
        Retrial.submission_id == Submission.id,
        Retrial.contest_id == contest.id,
        Retrial.verdict.not_in((Verdict.ACCEPTED, *NOT_THE_CONTESTANTS_FAULT)),
    )
    frozen = counts & (Submission.received_at < contest.freezes_at) if contest.freezes_at else None
    return _Conditions(live=counts & ~failed_again, frozen=frozen)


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
