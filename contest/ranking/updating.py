"""Keeps the rankings true, so that reading one costs the same however many submissions there are.

A new result is added to the rankings that it counts in. Anything that can take a result away (a rejudge, a ban, a
change to a contest) rebuilds the problem's rankings from all its results. Those who add share the problem's lock, and
a rebuild has it to itself.
"""

import math
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Executable, Row, bindparam, delete, insert, select, update
from sqlalchemy.orm import Session

from kerneljudge.contest.boards import kind_of
from kerneljudge.contest.database import share_turn, take_turns
from kerneljudge.contest.queue.sql import Spelling, built_once
from kerneljudge.contest.ranking.candidates import Candidate, candidates_in, merit, place, records_with
from kerneljudge.contest.ranking.figures import read_figures
from kerneljudge.contest.ranking.scopes import Scope, scopes_of
from kerneljudge.contest.ranking.ties import NOISE, exact_tiers, mend_exact_tiers, mend_time_tiers, time_tiers
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.courses import Choice
from kerneljudge.contest.tables.rankings import Best, Ranking
from kerneljudge.contest.tables.submissions import Submission

__all__ = [
    "Candidate",
    "add",
    "follow_choice",
    "lock_problems",
    "pooled_reference_us",
    "rebuild",
    "share_problem",
    "unsettle",
]

_IN_RANKING = Best.ranking_id == bindparam("ranking")
_OWN = _IN_RANKING & (Best.entrant_id == bindparam("entrant"))
_BEST = select(Best.remeasured, Best.time_us, Best.submission_id, Best.inaccuracy, Best.first_solved_at).where(_OWN)
_TIMINGS = select(Best.time_us, Best.time_low_us, Best.time_high_us).where(
    _IN_RANKING, Best.time_us.between(bindparam("least"), bindparam("most"))
)
_INSERT_BEST = insert(Best)
_UPDATE_BEST = update(Best).where(_OWN)
_UPDATE_RANKING = update(Ranking).where(Ranking.id == bindparam("ranking"))
_COUNT_REFERENCE = (
    update(Ranking)
    .where(Ranking.problem_id == bindparam("problem"), Ranking.board == bindparam("on"))
    .where(Ranking.scope.in_(bindparam("scopes")))
    .values(reference_log_sum=Ranking.reference_log_sum + bindparam("log"), reference_count=Ranking.reference_count + 1)
)


def lock_problems(db: Session, problem_ids: Iterable[int]) -> None:
    take_turns(db, *map(_lock_of, problem_ids))


def share_problem(db: Session, problem_id: int) -> None:
    """Until the transaction ends, nothing changes what counts for the problem. Other results may come meanwhile."""
    share_turn(db, _lock_of(problem_id))


def add(db: Session, submission: Submission) -> None:
    """For a submission's first result."""
    share_problem(db, submission.problem_id)
    placings = [
        placing for scope in scopes_of(db, submission.problem_id) if (placing := place(db, scope, submission.id))
    ]
    if not placings:
        return
    # Results for one leaderboard wait for each other from here to the commit, so all that could be asked has been.
    # The rankings' rows would do as locks, but all who wait for a row are woken each time that it changes.
    take_turns(db, _lock_of_board(submission.problem_id, submission.board))
    if outdone := [placing for placing in placings if placing.outdone]:
        key = {
            "problem": submission.problem_id,
            "on": submission.board,
            "scopes": [each.scope.name for each in outdone],
        }
        db.connection().execute(_COUNT_REFERENCE, key | {"log": math.log(outdone[0].candidate.reference_time_us)})
    for placing in placings:
        if not placing.outdone:
            _add_to_ranking(db, submission.problem_id, placing.scope, placing.candidate)
        _keep_to_choice(db, placing.scope, submission.problem_id, submission.board, placing.candidate.entrant_id)
        if (contest := placing.scope.measured_by) and contest.settled:
            unsettle(db, contest)


def follow_choice(db: Session, contest: Contest, submission: Submission) -> None:
    """After it has been chosen as final, or is no longer. An earlier choice may have been on another board."""
    problem_id = submission.problem_id
    share_problem(db, problem_id)
    take_turns(db, *(_lock_of_board(problem_id, board) for board in contest.boards))
    for scope in scopes_of(db, problem_id):
        for board in contest.boards:
            _keep_to_choice(db, scope, problem_id, board, submission.entrant_id)


def rebuild(db: Session, problem_ids: Collection[int], *, changed: Collection[int] | None = None) -> None:
    """It reopens the final measurement of each contest with these problems, or only of those with `changed` ids."""
    lock_problems(db, problem_ids)
    for problem_id in problem_ids:
        db.execute(delete(Ranking).where(Ranking.problem_id == problem_id))
        for scope in scopes_of(db, problem_id):
            by_board, chosen = defaultdict(list), set(db.scalars(scope.chosen) if scope.chosen is not None else ())
            for candidate in candidates_in(db, scope):
                by_board[candidate.board].append(candidate)
            for board, candidates in by_board.items():
                _fill(db, Ranking(problem_id=problem_id, board=board, scope=scope.name), candidates, chosen)
            if scope.measured_by and (changed is None or scope.measured_by.id in changed):
                unsettle(db, scope.measured_by)


def pooled_reference_us(ranking: Ranking) -> float:
    """The geometric mean of every reference time that the ranking has seen."""
    return math.exp(ranking.reference_log_sum / ranking.reference_count)


def _lock_of(problem_id: int) -> str:
    return f"problem:{problem_id}"


def _lock_of_board(problem_id: int, board: str) -> str:
    return f"rankings:{problem_id}:{board}"


def unsettle(db: Session, contest: Contest) -> None:
    """The leaders may have changed, so they are to be looked at again."""
    if db.scalar(select(Contest.settled).filter_by(id=contest.id)):
        db.execute(update(Contest).filter_by(id=contest.id).values(settled=False))


def _fill(db: Session, ranking: Ranking, candidates: Sequence[Candidate], chosen: Collection[int | None]) -> None:
    noise = NOISE[kind_of(ranking.board)]
    by_entrant = defaultdict(list)
    for candidate in candidates:
        by_entrant[candidate.entrant_id].append(candidate)
    bests = [_best_of(own, chosen) for own in by_entrant.values()]
    ranking.entries = len(bests)
    ranking.reference_log_sum = math.fsum(math.log(candidate.reference_time_us) for candidate in candidates)
    ranking.reference_count = len(candidates)
    ranking.time_tiers = time_tiers((best.timing(noise) for best in bests), noise)
    ranking.accuracy_tiers = exact_tiers(best.inaccuracy for best in bests)
    ranking.records = records_with((), candidates)
    db.add(ranking)
    db.flush()
    rows = [
        best.as_best(noise)
        | {"ranking_id": ranking.id, "entrant_id": entrant_id, "first_solved_at": min(each.received_at for each in own)}
        for best, (entrant_id, own) in zip(bests, by_entrant.items(), strict=True)
    ]
    db.connection().execute(_INSERT_BEST, rows)


def _best_of(own: Sequence[Candidate], chosen: Collection[int | None]) -> Candidate:
    return min([each for each in own if each.submission_id in chosen] or own, key=merit)


def _keep_to_choice(db: Session, scope: Scope, problem_id: int, board: str, entrant_id: int) -> None:
    """Work out one entrant's entry again from all their results, in a scope where they may choose."""
    if scope.chosen is None:
        return
    theirs = scope.condition & (Submission.entrant_id == entrant_id) & (Submission.board == board)
    if not (candidates := candidates_in(db, replace(scope, condition=theirs))):
        return
    best = _best_of(candidates, db.scalars(scope.chosen.where(Choice.entrant_id == entrant_id)).all())
    tiers = select(Ranking.id, Ranking.entries, Ranking.time_tiers, Ranking.accuracy_tiers)
    connection = db.connection()
    ranking = connection.execute(tiers.filter_by(problem_id=problem_id, board=board, scope=scope.name)).one()
    known = connection.execute(_BEST, {"ranking": ranking.id, "entrant": entrant_id}).one()
    if known.submission_id != best.submission_id:
        # No result has been counted, so only a new stamp tells the caches.
        changes = _put(connection, ranking, best, known) | {"stamp": secrets.token_hex(8)}
        connection.execute(_UPDATE_RANKING, {"ranking": ranking.id, **changes})


@built_once
def _counting_a_reference(spelling: Spelling) -> Executable:
    """In one step it makes the ranking if there is none, and reads it."""
    first = spelling.upsert(Ranking).values(reference_count=1)
    sums = {each.key: each + first.excluded[each.key] for each in (Ranking.reference_log_sum, Ranking.reference_count)}
    counting = first.on_conflict_do_update(index_elements=[Ranking.problem_id, Ranking.board, Ranking.scope], set_=sums)
    return counting.returning(Ranking.id, Ranking.entries, Ranking.time_tiers, Ranking.accuracy_tiers, Ranking.records)


def _add_to_ranking(db: Session, problem_id: int, scope: Scope, candidate: Candidate) -> None:
    connection = db.connection()
    key = {"problem_id": problem_id, "board": candidate.board, "scope": scope.name}
    reference = {"reference_log_sum": math.log(candidate.reference_time_us)}
    ranking = connection.execute(_counting_a_reference(db), key | reference).one()
    changes = _offer(connection, ranking, candidate)
    if (records := records_with(ranking.records, [candidate])) != ranking.records:
        changes["records"] = records
    if changes:
        connection.execute(_UPDATE_RANKING, {"ranking": ranking.id, **changes})


def _offer(connection: Connection, ranking: Row[*tuple[Any, ...]], candidate: Candidate) -> dict[str, object]:
    """Make it its entrant's best if it is. Gives the columns of the ranking that this changes."""
    own = {"ranking": ranking.id, "entrant": candidate.entrant_id}
    known = connection.execute(_BEST, own).first()
    if known and candidate.received_at < known.first_solved_at:
        connection.execute(_UPDATE_BEST, {**own, "first_solved_at": candidate.received_at})
    return _put(connection, ranking, candidate, known) if known is None or merit(candidate) < merit(known) else {}


def _put(
    connection: Connection, ranking: Row[*tuple[Any, ...]], candidate: Candidate, known: Row[*tuple[Any, ...]] | None
) -> dict[str, object]:
    """In place of its entrant's known best, if they have one. Gives the columns of the ranking that this changes."""
    noise = NOISE[kind_of(candidate.board)]
    if known is None:
        new = {"ranking_id": ranking.id, "entrant_id": candidate.entrant_id, "first_solved_at": candidate.received_at}
        connection.execute(_INSERT_BEST, candidate.as_best(noise) | new)
    else:
        connection.execute(
            _UPDATE_BEST, candidate.as_best(noise) | {"ranking": ranking.id, "entrant": candidate.entrant_id}
        )

    def between(least: float, most: float) -> list[tuple[float, ...]]:
        return read_figures(connection, _TIMINGS, {"ranking": ranking.id, "least": least, "most": most})

    changed_us = {candidate.time_us, known.time_us} if known else {candidate.time_us}
    gone = known.inaccuracy if known else None
    return {
        "entries": ranking.entries + (known is None),
        "time_tiers": mend_time_tiers(ranking.time_tiers, changed_us, between, noise),
        "accuracy_tiers": mend_exact_tiers(ranking.accuracy_tiers, ranking.entries, gone, candidate.inaccuracy),
    }
