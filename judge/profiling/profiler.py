"""`profile` mode, and what else the controller asks of a platform about a rerun."""

from abc import ABC, abstractmethod
from dataclasses import replace

from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.profiling.messages import Activity, CaseTrace
from kerneljudge.judge.profiling.origins import is_own
from kerneljudge.judge.profiling.reruns import Reruns, Traced
from kerneljudge.judge.result import KernelProfile, Profile, Result
from kerneljudge.judge.text import say

CALLS = 10
MOST_KERNELS = 40


class Profiler(ABC):
    def __init__(self, reruns: Reruns) -> None:
        self._reruns = reruns

    @abstractmethod
    def can_see(self, library: str) -> bool:
        """Whether a rerun on this platform can use this library."""

    @abstractmethod
    def libraries_used(self, trace: CaseTrace, wanted: set[str]) -> set[str]:
        """It need not find those that are not wanted."""

    def review(self, result: Result) -> Result:
        """For every result: add what the platform itself noticed during the match."""
        return result

    def explain_fault(self, result: Result) -> Result:
        """For a result that is not accepted: add where the fault lies, if a tool can tell."""
        return result

    def add_details(self, profile: Profile, case: Case, traced: Traced) -> Profile:
        """The profile's kernels are the trace's first activities, in their order."""
        return profile


def profiler_for(reruns: Reruns) -> Profiler:
    profiler: Profiler = reruns.device.platform.load("profiler")(reruns)
    return profiler


def with_profile(result: Result, reruns: Reruns) -> Result:
    """Of the public case that took longest, since that is where tuning pays."""
    times = {case.name: case.time_us or 0.0 for case in result.cases if not case.hidden}
    cases = [case for case in reruns.problem.cases[reruns.device.kind] if case.name in times]
    case = max(cases, key=lambda case: times[case.name])
    reruns.progress(say("Profiling"))
    if not (traced := reruns.trace([case], CALLS)):
        text = say("There is no profile: the submission failed, or ran out of time, under the profiler.")
        return replace(result, notes=(*result.notes, text))
    (trace,) = traced.trace.cases
    kernels = tuple(_row(each, is_own(each, trace, reruns.build)) for each in trace.activities[:MOST_KERNELS])
    profile = Profile(case=case.name, calls=trace.calls, kernels=kernels)
    if len(trace.activities) > MOST_KERNELS:
        profile = replace(profile, notes=(say("Only the $count longest kernels are listed.", count=MOST_KERNELS),))
    return replace(result, profile=profiler_for(reruns).add_details(profile, case, traced))


def _row(activity: Activity, own: bool) -> KernelProfile:
    return KernelProfile(
        name=activity.name,
        own=own,
        launches=activity.launches,
        time_us=activity.time_us,
        grid=activity.grid,
        block=activity.block,
        registers=activity.registers,
        shared_bytes=activity.shared_bytes,
    )
