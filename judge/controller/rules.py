"""A problem's rules on how a right answer was reached. Those about kernels go by what was linked and what ran."""

from collections.abc import Sequence
from dataclasses import replace

from kerneljudge.judge.problem.model import Case, Problem
from kerneljudge.judge.profiling import Reruns, origins
from kerneljudge.judge.profiling.messages import CaseTrace
from kerneljudge.judge.profiling.profiler import profiler_for
from kerneljudge.judge.result import Mode, Result, Verdict
from kerneljudge.judge.text import Text, say


def hold_to_rules(result: Result, reruns: Reruns, mode: Mode) -> Result:
    """For an accepted result."""
    result = _hold_to_kernel_rules(result, reruns)
    return _hold_to_minimum(result, reruns.problem, mode)


def _hold_to_minimum(result: Result, problem: Problem, mode: Mode) -> Result:
    if not (problem.minimum_speedup and result.speedup and result.speedup < problem.minimum_speedup):
        return result
    text = say(
        "It is right, but its speedup of $speedup is under the $minimum that this problem asks for.",
        speedup=f"{result.speedup:.3f}",
        minimum=f"{problem.minimum_speedup:g}",
    )
    if mode is not Mode.RANKED:
        return replace(result, notes=(*result.notes, text))
    return result.overruled(Verdict.RULE_VIOLATION, text)


def _hold_to_kernel_rules(result: Result, reruns: Reruns) -> Result:
    problem, profiler = reruns.problem, profiler_for(reruns)
    forbidden = set(problem.forbidden_libraries)
    if linked := forbidden & origins.linked_libraries(reruns.build):
        text = say("It is right, but it links to $libraries, which this problem forbids.", libraries=_listed(linked))
        return result.overruled(Verdict.RULE_VIOLATION, text)
    forbidden = set(filter(profiler.can_see, forbidden))
    if not (forbidden or problem.own_kernel):
        return result
    reruns.progress(say("Checking the problem's rules"))
    cases = _scored_cases(result, reruns)
    traced = reruns.trace(cases, calls=1)
    if not (traced and all(case.activities for case in traced.trace.cases)) and not _profiler_works(reruns, cases):
        text = say("The problem's rules could not be checked, because the profiler does not work on this judge.")
        return result.overruled(Verdict.JUDGE_ERROR, text)
    if not traced:
        text = say(
            "It is right, but it failed or ran out of time when it was run again under the profiler, to check this "
            "problem's rules."
        )
        return result.overruled(Verdict.RULE_VIOLATION, text)
    for case, trace in zip(cases, traced.trace.cases, strict=True):
        used = profiler.libraries_used(trace, forbidden)
        if breach := _breach(reruns, case, trace, used & forbidden):
            return result.overruled(Verdict.RULE_VIOLATION, breach)
    return result


def _scored_cases(result: Result, reruns: Reruns) -> list[Case]:
    """Hidden ones too, or a library could stand in for all shapes but the public ones."""
    cases = {case.name: case for case in reruns.problem.cases[reruns.device.kind]}
    judged = [cases[case.name] for case in result.cases]
    return [case for case in judged if case.timed] or judged[:1]


def _profiler_works(reruns: Reruns, cases: Sequence[Case]) -> bool:
    """Asked with no contestant code in the sandbox, so that a submission cannot blame the judge."""
    control = reruns.trace(cases, calls=1, control=True)
    return bool(control and any(case.activities for case in control.trace.cases))


def _breach(reruns: Reruns, case: Case, trace: CaseTrace, libraries: set[str]) -> Text | None:
    """It names nothing that the submission chose, such as a kernel: that could spell out a hidden case."""
    if libraries:
        return say(
            "It is right, but in the case $name it ran $libraries, which this problem forbids. Calls through PyTorch "
            "count too.",
            name=case.name,
            libraries=_listed(libraries),
        )
    if reruns.problem.own_kernel and not any(
        origins.is_own(activity, trace, reruns.build) for activity in trace.activities
    ):
        return say(
            "It is right, but in the case $name it ran no kernel of its own, and this problem asks for one.",
            name=case.name,
        )
    return None


def _listed(libraries: set[str]) -> str:
    return ", ".join(sorted(libraries))
