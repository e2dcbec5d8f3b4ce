"""The verdicts of a batch, and their summary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kerneljudge.judge.batch.pairing import Pair, Pairing
from kerneljudge.judge.batch.summary import Sample, Summary, summarize_samples
from kerneljudge.judge.problem import Problem, ProblemError, load_problem
from kerneljudge.judge.result import Mode, Result, Verdict
from kerneljudge.judge.submission import Submission, SubmissionError

if TYPE_CHECKING:
    from kerneljudge.judge.engine import Judge, Progress


@dataclass(frozen=True)
class Judged:
    pair: Pair
    result: Result


def judge_pair(
    judge: "Judge",
    pair: Pair,
    *,
    mode: Mode | str = Mode.RANKED,
    time_limit: float | None = None,
    progress: "Progress | None" = None,
    adjust: Callable[[Problem], Problem] = lambda problem: problem,
) -> Judged:
    """A file that cannot be read gets a verdict, so that the batch goes on."""
    try:
        problem, submission = adjust(load_problem(pair.problem)), Submission.read(pair.submission)
    except (ProblemError, SubmissionError) as error:
        return Judged(pair, unreadable(error, Mode(mode)))
    return Judged(pair, judge.judge(problem, submission, mode=mode, time_limit=time_limit, progress=progress))


def unreadable(error: ProblemError | SubmissionError, mode: Mode) -> Result:
    return Result.of(
        Verdict.PROBLEM_ERROR if isinstance(error, ProblemError) else Verdict.COMPILE_ERROR, error.text, mode=mode
    )


def summarize(judged: Sequence[Judged], pairing: Pairing) -> Summary:
    samples = (
        Sample(each.pair.sample_of or each.pair.problem, each.result.verdict, each.result.speedup, each.result.flags)
        for each in judged
    )
    summary = summarize_samples(samples, timed=any(each.result.mode is not Mode.TEST for each in judged))
    return replace(summary, unpaired_submissions=len(pairing.unpaired), unanswered_problems=len(pairing.unanswered))
