"""Finding the problems that compute the same as a proposed one, and whether its solution is faster than theirs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any

from sqlalchemy import Row, or_, select
from sqlalchemy.orm import Session

from kerneljudge.contest import boards
from kerneljudge.contest.ranking.ties import NOISE, Timing
from kerneljudge.contest.tables.contributions import Contribution, Decision
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import problem_is_visible
from kerneljudge.judge.text import Text, say

# As a share of the answer's size. Other roundings in float32 stay far below, and GELU's tanh form is above.
SAME_ANSWER = 5e-5
MOST_SHOWN = 10


class Likeness(StrEnum):
    """The strongest first."""

    SOURCE = "source"
    GRAPH = "graph"
    ANSWER = "answer"
    # Only a hint: the same operators, with other constants or in another order.
    OPERATORS = "operators"


class Novelty(Enum):
    """What follows for a proposal from the accepted ones that it repeats."""

    NEW = auto()
    # It can be accepted, and does not count.
    REPEAT = auto()
    # These two only where its contest requires a repeat to be faster. The first counts, and the second is refused.
    FASTER = auto()
    TOO_SLOW = auto()


@dataclass(frozen=True)
class Match:
    likeness: Likeness
    problem: Problem
    # None for a problem that nobody proposed.
    contribution: Contribution | None

    @property
    def is_repeated(self) -> bool:
        accepted = self.contribution is not None and self.contribution.decision is Decision.ACCEPTED
        return accepted and self.likeness is not Likeness.OPERATORS


@dataclass(frozen=True, kw_only=True)
class Twin:
    """Another problem or proposal like this one."""

    likeness: Likeness
    # Whether it is an accepted proposal that computes the same. Any other decides nothing.
    repeated: bool
    # Each is None unless the viewer may open it.
    problem: str | None
    contribution: int | None
    # For one that is repeated, once this proposal's solution has a time.
    faster: bool | None
    # All of this in words.
    sentences: tuple[Text, ...]


def find_matches(db: Session, proposal: Contribution) -> list[Match]:
    """Among the problems in use and the proposals that are accepted or still open. Those that it repeats come first."""
    own = proposal.version
    alive = Contribution.decision.is_(None) | Contribution.decision.in_([Decision.ACCEPTED, Decision.CHANGES_REQUESTED])
    marks = select(ProblemVersion.problem_id, ProblemVersion.task, ProblemVersion.source_digest, ProblemVersion.trace)
    in_use = or_(
        ProblemVersion.id.in_(select(Problem.current_id)),
        ProblemVersion.id.in_(select(Contribution.version_id).where(alive)),
    )
    found: dict[int, Likeness] = {}
    for other in db.execute(marks.where(in_use, ProblemVersion.problem_id != own.problem_id)):
        if likeness := _likeness(own, other):
            found[other.problem_id] = min(likeness, found.get(other.problem_id, likeness), key=list(Likeness).index)
    named = (
        select(Problem, Contribution)
        .join(ProblemVersion, ProblemVersion.problem_id == Problem.id)
        .outerjoin(Contribution, Contribution.version_id == ProblemVersion.id)
        .where(Problem.id.in_(found))
        .order_by(Problem.id, Contribution.id.is_not(None))
    )
    matches = {problem.id: Match(found[problem.id], problem, proposed) for problem, proposed in db.execute(named)}
    return sorted(matches.values(), key=lambda match: (not match.is_repeated, list(Likeness).index(match.likeness)))


def _likeness(own: ProblemVersion, other: Row[*tuple[Any, ...]]) -> Likeness | None:
    if own.task == other.task or (own.source_digest and own.source_digest == other.source_digest):
        return Likeness.SOURCE
    ours, theirs = own.trace, other.trace
    if not (ours and theirs):
        return None
    if ours.graph == theirs.graph:
        return Likeness.GRAPH
    comparable = ours.shapes == theirs.shapes and 0 < len(ours.sketch) == len(theirs.sketch)
    if comparable and math.dist(ours.sketch, theirs.sketch) <= SAME_ANSWER * math.hypot(*ours.sketch):
        return Likeness.ANSWER
    return Likeness.OPERATORS if ours.operators and ours.operators == theirs.operators else None


def novelty_of(proposal: Contribution, matches: list[Match]) -> Novelty:
    if not (repeated := [match for match in matches if match.is_repeated]):
        return Novelty.NEW
    if not (proposal.contest and proposal.contest.requires_faster):
        return Novelty.REPEAT
    return Novelty.FASTER if all(is_faster(proposal, match) for match in repeated) else Novelty.TOO_SLOW


def is_faster(proposal: Contribution, match: Match) -> bool:
    """By more than noise, on the same board."""
    assert match.contribution
    ours, theirs = proposal.solution, match.contribution.solution
    if ours.board != theirs.board or ours.blob == theirs.blob:
        return False
    # On the same work times are compared, or a slower reference would make any solution the faster.
    by_time = _work(proposal) == _work(match.contribution)
    own, other = _timing(ours, by_time), _timing(theirs, by_time)
    return bool(own and other and own.high_us < other.low_us)


def _work(proposal: Contribution) -> object:
    """The shapes that go in and come out."""
    result, trace = proposal.solution.result, proposal.version.trace
    return [case.inputs for case in result.cases if case.time_us] if result else [], trace and trace.shapes


def _timing(solution: Submission, by_time: bool) -> Timing | None:
    if not (solution.time_us and solution.reference_time_us):
        return None
    measured = solution.time_us, solution.time_low_us or solution.time_us, solution.time_high_us or solution.time_us
    timing = Timing(*(each / (1 if by_time else solution.reference_time_us) for each in measured))
    noise = NOISE[boards.kind_of(solution.board)]
    # As for ties on a leaderboard. Without the narrowing, an erratic solution could never be beaten.
    return noise.narrow(noise.widen(timing))


def twins_for(db: Session, viewer: Viewer, proposal: Contribution, matches: list[Match]) -> list[Twin]:
    """A hidden problem is mentioned only if the proposal repeats it, and then without its name."""
    wanted = Problem.id.in_([match.problem.id for match in matches]), Problem.current_id.is_not(None)
    visible = set(db.scalars(select(Problem.id).where(*wanted, problem_is_visible(viewer))))
    twins = []
    for match in matches:
        slug, other = match.problem.slug if match.problem.id in visible else None, match.contribution
        number = other.id if other and (viewer.is_organizer or other.entrant_id in viewer.entrant_ids) else None
        if slug or number or match.is_repeated:
            timed = match.is_repeated and proposal.solution.time_us is not None
            faster = is_faster(proposal, match) if timed else None
            sentences = _likeness_in_words(match, slug, number), *(_speed_in_words(proposal, match) if timed else ())
            twins.append(
                Twin(
                    likeness=match.likeness,
                    repeated=match.is_repeated,
                    problem=slug,
                    contribution=number,
                    faster=faster,
                    sentences=sentences,
                )
            )
        if len(twins) == MOST_SHOWN:
            break
    return twins


def _likeness_in_words(match: Match, slug: str | None, number: int | None) -> Text:
    if match.contribution is None:
        other = say("the problem $slug", slug=slug)
    elif match.contribution.decision is not Decision.ACCEPTED:
        other = say("the open proposal #$number", number=number)
    elif slug or number:
        other = say("the accepted problem $slug", slug=match.problem.slug)
    else:
        other = say("an accepted problem that is not public")
    return {
        Likeness.SOURCE: say("It has the same reference as $other, apart from names and layout.", other=other),
        Likeness.GRAPH: say("It runs the same operators in the same way as $other, at any sizes.", other=other),
        Likeness.ANSWER: say("It gives the same answer as $other.", other=other),
        Likeness.OPERATORS: say("It has the operators of $other, with other constants or another order.", other=other),
    }[match.likeness]


def _speed_in_words(proposal: Contribution, match: Match) -> Iterator[Text]:
    assert match.contribution
    ours, theirs = proposal.solution, match.contribution.solution
    if ours.board != theirs.board:
        yield say("That solution was timed on $board, so the two cannot be compared.", board=theirs.board)
        return
    by_time = _work(proposal) == _work(match.contribution)
    own, other = (f"{each.time_us or 0:,.1f} µs" if by_time else f"{each.speedup or 0:.2f}×" for each in (ours, theirs))
    if ours.blob == theirs.blob:
        yield say("The solution is the same file, too.")
    elif is_faster(proposal, match):
        yield say("This solution is faster: $own against $other.", own=own, other=other)
    else:
        yield say("This solution is not clearly faster: $own against $other.", own=own, other=other)
