"""The reference under `torch.compile`, timed as a submission is."""

from dataclasses import dataclass, field, replace

from kerneljudge.judge.engine import Judge, Progress
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.problem.findings import Finding, Reason
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import say

# Compiling happens in the first call, so it counts against the time limit. A precompiled header would be used once.
SECONDS = 600.0
SOURCE = b"""\
class ModelNew(Model):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.compile(dynamic=False, options={"compile_threads": 1, "cpp_cache_precompile_headers": False})
"""


@dataclass(frozen=True)
class Baseline:
    times_us: dict[str, float] = field(default_factory=dict)
    warnings: tuple[Finding, ...] = ()


def compiled_baseline(judge: Judge, problem: Problem, progress: Progress) -> Baseline:
    progress(say("Timing the reference under torch.compile"))
    timed = {kind: tuple(case for case in cases if case.timed) for kind, cases in problem.cases.items()}
    free = replace(problem, cases=timed, minimum_speedup=None, own_kernel=False, forbidden_libraries=())
    result = judge.judge(free, Submission("compiled_reference.py", SOURCE), time_limit=SECONDS)
    if result.verdict is Verdict.ACCEPTED:
        return Baseline({case.name: case.time_us for case in result.cases if case.time_us})
    text = say(
        "There is no torch.compile baseline ($verdict). $message", verdict=result.verdict, message=result.message
    )
    return Baseline(warnings=(Finding(reason=Reason.NOT_COMPILED, text=text),))


def with_compiled_baseline(judge: Judge, problem: Problem, result: Result, progress: Progress) -> Result:
    """Only an accepted, timed result gets one. If it cannot be measured, a note says why and the verdict stands."""
    if result.speedup is None:
        return result
    baseline = compiled_baseline(judge, problem, progress)
    notes = (*result.notes, *(warning.text for warning in baseline.warnings))
    return replace(result.with_compiled_reference(baseline.times_us), notes=notes)
