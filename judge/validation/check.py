"""`problem check`, as the CLI and the workers run it."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from kerneljudge.judge.device import Device
from kerneljudge.judge.engine import Judge, unsuitable
from kerneljudge.judge.languages import Language, languages_in
from kerneljudge.judge.problem import KnownSolution, Problem
from kerneljudge.judge.problem.findings import Finding, Reason, does_not_fit
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import Text, say
from kerneljudge.judge.validation.baseline import Baseline, compiled_baseline
from kerneljudge.judge.validation.inspection import inspect
from kerneljudge.judge.validation.report import ProblemReport, SolutionReport
from kerneljudge.judge.validation.solutions import build_solution, rule_on

MOST_BUILDS = 4


def check_problem(
    judge: Judge, problem: Problem, *, progress: Callable[[Text], None] | None = None, torch_compile: bool = False
) -> ProblemReport:
    """Whether a problem is fit to rank on the judge's device. Raises `GateError` for a fault of the judge's own."""
    started = time.monotonic()
    progress = progress or (lambda _: None)
    device = judge.device
    report = ProblemReport(problem=problem.slug, version=problem.version, board=device.board)
    if refusal := unsuitable(problem, device):
        return replace(report, refusals=(Finding(reason=Reason.WRONG_DEVICE, text=refusal.explanation[0]),))

    suitable = [solution for solution in problem.solutions if device.kind in solution.devices]
    lacking = {solution: language for solution in suitable if (language := _missing_language(problem, solution))}
    runnable = [solution for solution in suitable if solution not in lacking]
    results: dict[KnownSolution, Result] = {}
    with judge.cancellable(), ThreadPoolExecutor(min(MOST_BUILDS, len(os.sched_getaffinity(0)))) as pool:
        building = [pool.submit(build_solution, judge, problem, solution) for solution in runnable]
        try:
            inspection = inspect(judge, problem, progress)
            if inspection.found.is_tight:
                inspection.found.refusals.extend(_no_room_for_the_reference(judge, problem, progress))
            # No verdict means anything on an unsound problem. All builds end first, or they would disturb the clock.
            builds = [] if inspection.found.refusals else [build.result() for build in building]
        finally:
            pool.shutdown(cancel_futures=True)
        for solution, built in zip(runnable, builds, strict=False):
            results[solution] = rule_on(judge, problem, solution, built, progress)
        baseline = Baseline()
        if (torch_compile or problem.torch_compile) and not inspection.found.refusals:
            baseline = compiled_baseline(judge, problem, progress)

    found = inspection.found
    return replace(
        report,
        refusals=(*found.refusals, *_wrong_verdicts(results)),
        warnings=(
            *found.warnings,
            *_too_short(device, found.reference_us, results),
            *_skipped(problem, device, lacking),
            *baseline.warnings,
        ),
        compiled_reference_us=baseline.times_us,
        solutions=tuple(_summary(solution, results.get(solution)) for solution in problem.solutions),
        trace=found.trace,
        seconds=time.monotonic() - started,
        log=inspection.log + "".join(result.log for each, result in results.items() if result.verdict != each.expected),
    )


def _no_room_for_the_reference(judge: Judge, problem: Problem, progress: Callable[[Text], None]) -> Iterator[Finding]:
    itself = Submission("reference_itself.py", b"ModelNew = Model")
    progress(say("Judging $file", file=problem.reference))
    lenient = replace(problem, own_kernel=False, forbidden_libraries=())
    if judge.judge(lenient, itself, mode="test").verdict is Verdict.MEMORY_LIMIT:
        yield does_not_fit()


def _wrong_verdicts(results: Mapping[KnownSolution, Result]) -> Iterator[Finding]:
    for solution, result in results.items():
        if result.verdict is not solution.expected:
            text = say(
                "$file is filed as $expected, and its verdict is $verdict. $message",
                file=solution.path,
                expected=solution.expected,
                verdict=result.verdict,
                message=_message(result),
            )
            yield Finding(reason=Reason.WRONG_VERDICT, text=text)


def _too_short(
    device: Device, reference_us: Mapping[str, float], results: Mapping[KnownSolution, Result]
) -> Iterator[Finding]:
    timed = [case for result in results.values() for case in result.cases]
    for name, time_us in reference_us.items():
        shortest = min([time_us, *(case.time_us for case in timed if case.name == name and case.time_us)])
        if shortest < device.platform.noise.shortest_us:
            text = say(
                "It can be done in $time µs, which is too short to rank within 1%. Aim for over $wanted µs.",
                time=f"{shortest:.0f}",
                wanted=f"{device.platform.noise.shortest_us:.0f}",
            )
            yield Finding(reason=Reason.TOO_SHORT, text=text, case=name)


def _missing_language(problem: Problem, solution: KnownSolution) -> Language | None:
    return next((each for each in languages_in({solution.path: problem.files[solution.path]}) if each.is_missing), None)


def _skipped(problem: Problem, device: Device, lacking: Mapping[KnownSolution, Language]) -> Iterator[Finding]:
    for solution, language in lacking.items():
        text = say("Skipped, as $language is not installed: $file.", language=language.name, file=solution.path)
        yield Finding(reason=Reason.SOLUTIONS_SKIPPED, text=text)
    if skipped := [solution.path for solution in problem.solutions if device.kind not in solution.devices]:
        text = say("Skipped, as they cannot run on $board: $files.", board=device.board, files=", ".join(skipped))
        yield Finding(reason=Reason.SOLUTIONS_SKIPPED, text=text)


def _summary(solution: KnownSolution, result: Result | None) -> SolutionReport:
    summary = SolutionReport(path=solution.path, expected=solution.expected)
    if result is None:
        return summary
    return replace(
        summary,
        verdict=result.verdict,
        message=_message(result),
        speedup=result.speedup,
        time_us=result.time_us,
        # The samples would be most of a stored report.
        cases=tuple(replace(case, samples_us=(), reference_samples_us=()) for case in result.cases if case.time_us),
    )


def _message(result: Result) -> str:
    """An author may also know what went wrong in a hidden case."""
    hidden = [str(text) for case in result.cases if case.hidden for text in case.explanation]
    return " ".join([result.message, *hidden])
