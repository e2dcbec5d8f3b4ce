"""What the trace, the compiler's output and NVIDIA's tools tell of each kernel."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import cached_property

from kerneljudge.judge.platforms.cuda.profiling.listings import Binaries
from kerneljudge.judge.platforms.cuda.profiling.nsight import Counters, read_counters
from kerneljudge.judge.platforms.cuda.profiling.occupancy import occupancy
from kerneljudge.judge.platforms.cuda.profiling.sanitizer import with_faulty_line
from kerneljudge.judge.platforms.cuda.profiling.tools import find_tool
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.profiling import origins
from kerneljudge.judge.profiling.messages import CaseTrace, Kind, Multiprocessor
from kerneljudge.judge.profiling.profiler import Profiler
from kerneljudge.judge.profiling.reruns import Traced
from kerneljudge.judge.result import KernelProfile, Profile, Result
from kerneljudge.judge.text import Text, say

MOST_LISTINGS = 8
LISTING_LETTERS = 200_000


class CudaProfiler(Profiler):
    def can_see(self, library: str) -> bool:
        return library not in origins.CPU_LIBRARIES

    def libraries_used(self, trace: CaseTrace, wanted: set[str]) -> set[str]:
        used = set()
        for kernel in (activity for activity in trace.activities if activity.kind is Kind.KERNEL):
            used |= origins.libraries_of(kernel)
            if wanted & origins.HEADERS.keys() and (binary := self._extensions.holding(kernel)):
                used |= origins.named(origins.HEADERS, binary.source_files(kernel.symbol))
        return used

    def explain_fault(self, result: Result) -> Result:
        return with_faulty_line(result, self._reruns)

    def add_details(self, profile: Profile, case: Case, traced: Traced) -> Profile:
        activities = traced.trace.cases[0].activities[: len(profile.kernels)]
        symbols = list(dict.fromkeys(each.symbol for each in activities if each.symbol))
        counters = read_counters(self._reruns, case, symbols) if symbols else Counters()
        binaries, unlisted = Binaries(self._reruns, traced.files), set(symbols[:MOST_LISTINGS])
        kernels = []
        for kernel, activity in zip(profile.kernels, activities, strict=True):
            kernel = _with_occupancy(kernel, traced.trace.multiprocessor)
            kernel = replace(kernel, metrics=counters.by_symbol.pop(activity.symbol, ()))
            if binary := binaries.holding(activity):
                kernel = replace(kernel, **asdict(binary.frame(activity.symbol)))
                if activity.symbol in unlisted:
                    unlisted.remove(activity.symbol)
                    ptx, sass = binary.ptx(activity.symbol), binary.sass(activity.symbol)
                    kernel = replace(kernel, ptx=_cut(ptx), sass=_cut(sass))
            kernels.append(kernel)
        notes = [*_advice(kernels), *filter(None, [counters.absence]), *profile.notes]
        if symbols and not find_tool("cuobjdump"):
            notes.append(say("cuobjdump is not installed on this judge, so PTX and SASS are missing."))
        return replace(profile, kernels=tuple(kernels), notes=tuple({str(note): note for note in notes}.values()))

    @cached_property
    def _extensions(self) -> Binaries:
        return Binaries(self._reruns, {})


def _with_occupancy(kernel: KernelProfile, multiprocessor: Multiprocessor | None) -> KernelProfile:
    threads = math.prod(kernel.block) if kernel.block else 0
    if not (multiprocessor and threads):
        return kernel
    found = occupancy(multiprocessor, threads, kernel.registers or 0, kernel.shared_bytes or 0)
    return replace(kernel, occupancy=found.share, occupancy_limit=found.limit)


def _advice(kernels: Sequence[KernelProfile]) -> Iterator[Text]:
    for kernel in kernels:
        if kernel.spill_store_bytes:
            yield say(
                "$kernel spills registers: $stores bytes of stores and $loads of loads in each thread. Keep fewer "
                "values live, or allow more registers with smaller blocks or looser launch bounds.",
                kernel=kernel.short_name,
                stores=kernel.spill_store_bytes,
                loads=kernel.spill_load_bytes,
            )
        elif kernel.stack_bytes:
            yield say(
                "$kernel keeps $size bytes of each thread in local memory, which is as slow as global memory. Look "
                "for an array whose index is not a constant, or for too many live values.",
                kernel=kernel.short_name,
                size=kernel.stack_bytes,
            )


def _cut(listing: str) -> str:
    return listing if len(listing) <= LISTING_LETTERS else f"{listing[:LISTING_LETTERS]}\n[...]"
