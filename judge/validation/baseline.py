"""The reference under `torch.compile`, timed as a submission is."""

from dataclasses import dataclass, field, replace

from kerneljudge.judge.controller.baseline import SECONDS, SOURCE, no_baseline, without_rules
from kerneljudge.judge.engine import Judge, Progress
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.problem.findings import Finding, Reason
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import say


@dataclass(frozen=True)
class Baseline:
    times_us: dict[str, float] = field(default_factory=dict)
    warnings: tuple[Finding, ...] = ()


def compiled_baseline(judge: Judge, problem: Problem, progress: Progress) -> Baseline:
    progress(say("Timing the reference under torch.compile"))
    result = judge.judge(without_rules(problem), Submission("compiled_reference.py", SOURCE), time_limit=SECONDS)
    if result.verdict is Verdict.ACCEPTED:
        return Baseline({case.name: case.time_us for case in result.cases if case.time_us})
    return Baseline(warnings=(Finding(reason=Reason.NOT_COMPILED, text=no_baseline(result)),))


def with_compiled_baseline(judge: Judge, problem: Problem, result: Result, progress: Progress) -> Result:
    """Only an accepted, timed result gets one. If it cannot be measured, a note says why and the verdict stands."""
    if result.speedup is None:
        return result
    baseline = compiled_baseline(judge, problem, progress)
    notes = (*result.notes, *(warning.text for warning in baseline.warnings))
    return replace(result.with_compiled_reference(baseline.times_us), notes=notes)
