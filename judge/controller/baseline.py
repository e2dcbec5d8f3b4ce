"""The reference under `torch.compile`. It is judged as a submission is, so it is checked and timed alike."""

import math
import time
from collections.abc import Callable, Hashable
from dataclasses import replace

from kerneljudge.judge.problem import Problem
from kerneljudge.judge.result import CaseResult, Mode, Result, Verdict
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import Text, say

# Compiling happens in the first call, so it counts against the time limit. A precompiled header would be used once.
SECONDS = 600.0
SOURCE = b"""\
class ModelNew(Model):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.compile(dynamic=False, options={"compile_threads": 1, "cpp_cache_precompile_headers": False})
"""
REMEMBERED_SECONDS = 600.0

Interval = tuple[float, float]


def without_rules(problem: Problem) -> Problem:
    """Its timed cases, for the compiled reference."""
    timed = {kind: tuple(case for case in cases if case.timed) for kind, cases in problem.cases.items()}
    return replace(problem, cases=timed, minimum_speedup=None, own_kernel=False, forbidden_libraries=(), options=None)


def no_baseline(compiled: Result) -> Text:
    return say(
        "There is no torch.compile baseline ($verdict). $message", verdict=compiled.verdict, message=compiled.message
    )


class CompiledBaselines:
    """Compiling takes far longer than a verdict, so its times serve the next jobs of the same problem too."""

    def __init__(self) -> None:
        self._measured: dict[Hashable, tuple[float, Result]] = {}

    def rebase(
        self,
        result: Result,
        problem: Problem,
        mode: Mode,
        judge: Callable[..., Result],
        progress: Callable[[Text], None],
    ) -> Result:
        if result.speedup is None:
            return result
        mode = Mode.BENCHMARK if mode is Mode.PROFILE else mode
        key, now = (problem.version, problem.options, mode), time.monotonic()
        recent = {each: kept for each, kept in self._measured.copy().items() if now - kept[0] < REMEMBERED_SECONDS}
        self._measured = recent
        if key in recent:
            return _against(result, recent[key][1])
        progress(say("Timing the reference under torch.compile"))
        submission = Submission("compiled_reference.py", SOURCE)
        compiled = judge(without_rules(problem), submission, mode=mode, time_limit=SECONDS)
        if compiled.verdict is not Verdict.JUDGE_ERROR:
            self._measured[key] = time.monotonic(), compiled
        return _against(replace(result, device_seconds=result.device_seconds + compiled.device_seconds), compiled)


def _against(result: Result, compiled: Result) -> Result:
    if not (compiled.speedup and compiled.time_us and result.time_us):
        # A speedup against the eager reference would pass for the one that was asked for.
        verdict = Verdict.JUDGE_ERROR if compiled.verdict is Verdict.JUDGE_ERROR else Verdict.PROBLEM_ERROR
        return result.overruled(verdict, no_baseline(compiled.for_contestant()))
    theirs, speedup = {case.name: case for case in compiled.cases}, compiled.time_us / result.time_us
    return replace(
        result,
        cases=tuple(_case_against(case, theirs[case.name]) if case.time_us else case for case in result.cases),
        reference_time_us=compiled.time_us,
        speedup=speedup,
        speedup_interval=_interval(speedup, result.time_interval_us, compiled.time_interval_us),
        notes=(*result.notes, say("The speedup is against the reference under torch.compile.")),
    )


def _case_against(case: CaseResult, compiled: CaseResult) -> CaseResult:
    assert case.time_us and compiled.time_us
    speedup = compiled.time_us / case.time_us
    return replace(
        case,
        reference_time_us=compiled.time_us,
        compiled_reference_time_us=compiled.time_us,
        reference_samples_us=compiled.samples_us,
        speedup=speedup,
        # A little wide, since each of the two also holds the error of the eager reference.
        speedup_interval=_interval(speedup, case.speedup_interval, compiled.speedup_interval),
    )


def _interval(ratio: float, *intervals: Interval | None) -> Interval:
    """Of a ratio of independent figures, whose relative errors add in squares."""
    factor = math.exp(math.hypot(*(math.log(high / low) / 2 for low, high in filter(None, intervals))))
    return ratio / factor, ratio * factor
