"""Known solutions, put before the real judge."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from kerneljudge.judge.builder import Build
from kerneljudge.judge.engine import BuildNeeded, Judge
from kerneljudge.judge.problem import KnownSolution, Problem
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.submission import Submission, SubmissionError
from kerneljudge.judge.text import Text, say
from kerneljudge.judge.validation.report import ValidationError

FAULT_LOG_LETTERS = 1000


@dataclass(frozen=True)
class Built:
    submission: Submission
    build: Build


def build_solution(judge: Judge, problem: Problem, solution: KnownSolution) -> Built | Result:
    try:
        submission = Submission(PurePosixPath(solution.path).name, problem.files[solution.path])
    except SubmissionError as error:
        return Result.of(Verdict.COMPILE_ERROR, error.text)
    return Built(submission, judge.build(problem, submission))


def rule_on(
    judge: Judge, problem: Problem, solution: KnownSolution, built: Built | Result, progress: Callable[[Text], None]
) -> Result:
    """The verdict of a ranked run, with the timing left out where the verdict does not need it."""
    if isinstance(built, Result):
        return built
    progress(say("Judging $file", file=solution.path))
    if solution.expected is not Verdict.ACCEPTED:
        result = _run(judge, _untimed(problem), built)
        if result.verdict is solution.expected:
            return result
    result = _run(judge, problem, built)
    if result.verdict is Verdict.JUDGE_ERROR:
        # Most likely the machine is too busy to time anything.
        needs_timing = problem.minimum_speedup or solution.expected is not Verdict.ACCEPTED
        result = _run(judge, problem if needs_timing else _untimed(problem), built)
    if result.verdict is Verdict.JUDGE_ERROR:
        message = f"{result.message}\n{result.log[-FAULT_LOG_LETTERS:]}".strip()
        raise ValidationError(say("$file could not be judged. $message", file=solution.path, message=message))
    return result


def _run(judge: Judge, problem: Problem, built: Built) -> Result:
    try:
        return judge.run(problem, built.submission, built.build)
    except BuildNeeded:
        return judge.judge(problem, built.submission)


def _untimed(problem: Problem) -> Problem:
    cases = {kind: tuple(replace(case, timed=False) for case in cases) for kind, cases in problem.cases.items()}
    return replace(problem, cases=cases)
