"""Which libraries a rerun on the processor used."""

from kerneljudge.judge.profiling import origins
from kerneljudge.judge.profiling.messages import CaseTrace
from kerneljudge.judge.profiling.profiler import Profiler


class CpuProfiler(Profiler):
    def can_see(self, library: str) -> bool:
        return library in origins.CPU_LIBRARIES

    def libraries_used(self, trace: CaseTrace, wanted: set[str]) -> set[str]:
        return origins.libraries_on_cpu(trace)
