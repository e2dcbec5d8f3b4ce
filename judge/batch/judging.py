"""The verdicts of a batch, and their summary."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

from kerneljudge.judge.batch.pairing import Pair, Pairing
from kerneljudge.judge.engine import Judge, Progress
from kerneljudge.judge.problem import Problem, ProblemError, load_problem
from kerneljudge.judge.result import Mode, Result, Verdict
from kerneljudge.judge.submission import Submission, SubmissionError

# Those that KernelBench reports.
THRESHOLDS = (0.0, 0.5, 0.8, 1.0, 1.5, 2.0)


@dataclass(frozen=True)
class Judged:
    pair: Pair
    result: Result


@dataclass(frozen=True, kw_only=True)
class Summary:
    submissions: int
    # Those with a submission.
    problems: int
    verdicts: dict[Verdict, int]
    # By p: the share of problems whose submission is right and more than p times as fast as the reference. A problem
    # with several submissions counts with the share of them that are. Without times, only p = 0 is known.
    fast_p: dict[str, float]
    # Of accepted submissions.
    geometric_mean_speedup: float | None
    unpaired_submissions: int
    unanswered_problems: int


def judge_pair(
    judge: Judge,
    pair: Pair,
    *,
    mode: Mode | str = Mode.RANKED,
    time_limit: float | None = None,
    progress: Progress | None = None,
    adjust: Callable[[Problem], Problem] = lambda problem: problem,
) -> Judged:
    """A file that cannot be read gets a verdict, so that the batch goes on."""
    try:
        problem, submission = adjust(load_problem(pair.problem)), Submission.read(pair.submission)
    except ProblemError as error:
        return Judged(pair, Result.of(Verdict.PROBLEM_ERROR, error.text, mode=Mode(mode)))
    except SubmissionError as error:
        return Judged(pair, Result.of(Verdict.COMPILE_ERROR, error.text, mode=Mode(mode)))
    return Judged(pair, judge.judge(problem, submission, mode=mode, time_limit=time_limit, progress=progress))


def summarize(judged: Sequence[Judged], pairing: Pairing) -> Summary:
    by_problem: defaultdict[Path, list[Result]] = defaultdict(list)
    for each in judged:
        by_problem[each.pair.problem].append(each.result)
    speedups = [each.result.speedup for each in judged if each.result.speedup]
    timed = any(each.result.mode is not Mode.TEST for each in judged)
    return Summary(
        submissions=len(judged),
        problems=len(by_problem),
        verdicts=dict(Counter(each.result.verdict for each in judged).most_common()),
        fast_p={
            f"{p:g}": fmean(fmean(_beats(result, p) for result in results) for results in by_problem.values())
            for p in THRESHOLDS
            if judged and (timed or not p)
        },
        geometric_mean_speedup=geometric_mean(speedups) if speedups else None,
        unpaired_submissions=len(pairing.unpaired),
        unanswered_problems=len(pairing.unanswered),
    )


def _beats(result: Result, threshold: float) -> bool:
    return result.verdict is Verdict.ACCEPTED and (not threshold or (result.speedup or 0.0) > threshold)
