"""What the verdicts of a batch add up to. A server and a local batch both report this."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from math import comb
from statistics import fmean, geometric_mean

from kerneljudge.judge.result import Flag, Verdict

# Those that KernelBench reports.
THRESHOLDS = (0.0, 0.5, 0.8, 1.0, 1.5, 2.0)
USUAL_K = (1, 2, 3, 4, 5, 8, 10, 16, 20, 32, 50, 64, 100, 128, 256, 512, 1000)
# With one of these, an accepted verdict does not show that a kernel solved the problem.
DOUBTS = (Flag.WEAK_PROBLEM, Flag.NO_OWN_KERNEL)


@dataclass(frozen=True)
class Sample:
    """One judged submission. Those with the same `problem` are samples of one problem."""

    problem: Hashable
    verdict: Verdict
    speedup: float | None = None
    flags: Collection[str] = ()


@dataclass(frozen=True, kw_only=True)
class Summary:
    submissions: int
    # Those with a submission.
    problems: int
    verdicts: dict[Verdict, int]
    # By p: the share of problems whose submission is right and more than p times as fast as the reference. A problem
    # with several submissions counts with the share of them that are. Without times, only p = 0 is known.
    fast_p: dict[str, float]
    # By k: the chance that at least one of k samples of a problem is right. k goes up to the fewest that any has.
    pass_at_k: dict[str, float] = field(default_factory=dict)
    # How many accepted submissions have each of the `DOUBTS`, and the two figures with those counted as failures.
    flagged: dict[str, int] = field(default_factory=dict)
    unflagged_fast_p: dict[str, float] = field(default_factory=dict)
    unflagged_pass_at_k: dict[str, float] = field(default_factory=dict)
    # Of accepted submissions.
    geometric_mean_speedup: float | None
    unpaired_submissions: int = 0
    unanswered_problems: int = 0


def summarize_samples(samples: Iterable[Sample], *, timed: bool) -> Summary:
    by_problem: defaultdict[Hashable, list[Sample]] = defaultdict(list)
    for sample in samples:
        by_problem[sample.problem].append(sample)
    problems = by_problem.values()
    every = [sample for own in problems for sample in own]
    counts = [len(own) for own in problems]
    accepted = [[sample for sample in own if sample.verdict == Verdict.ACCEPTED] for own in problems]
    unflagged = [[sample for sample in own if not any(flag in sample.flags for flag in DOUBTS)] for own in accepted]
    speedups = [sample.speedup for sample in every if sample.speedup]
    return Summary(
        submissions=len(every),
        problems=len(problems),
        verdicts=dict(Counter(sample.verdict for sample in every).most_common()),
        fast_p=_fast_p(counts, accepted, timed),
        pass_at_k=_pass_at_k(counts, accepted),
        flagged=dict(
            Counter(flag.value for own in accepted for sample in own for flag in DOUBTS if flag in sample.flags)
        ),
        unflagged_fast_p=_fast_p(counts, unflagged, timed),
        unflagged_pass_at_k=_pass_at_k(counts, unflagged),
        geometric_mean_speedup=geometric_mean(speedups) if speedups else None,
    )


def _fast_p(counts: Sequence[int], passed: Sequence[Sequence[Sample]], timed: bool) -> dict[str, float]:
    return {
        f"{p:g}": fmean(
            sum(not p or (sample.speedup or 0.0) > p for sample in own) / count
            for count, own in zip(counts, passed, strict=True)
        )
        for p in THRESHOLDS
        if counts and (timed or not p)
    }


def _pass_at_k(counts: Sequence[int], passed: Sequence[Sequence[Sample]]) -> dict[str, float]:
    """The unbiased estimator: the share of all draws of k from a problem's samples that hold a right one."""
    fewest = min(counts, default=0)
    return {
        str(k): fmean(1 - comb(count - len(own), k) / comb(count, k) for count, own in zip(counts, passed, strict=True))
        for k in sorted({*USUAL_K, fewest})
        if 0 < k <= fewest
    }
