"""A call on a GPU, as the kernels and copies that CUPTI saw."""

from collections.abc import Iterator
from contextlib import AbstractContextManager

import torch
from cuda.bindings import driver

from kerneljudge.judge.platforms.cuda.driver_api import checked
from kerneljudge.judge.profiling.messages import LONGEST_NAME, Activity, Kind, Multiprocessor
from kerneljudge.judge.profiling.tracing import Event, Tracer

_GPU_KINDS = {"kernel": Kind.KERNEL, "gpu_memcpy": Kind.COPY, "gpu_memset": Kind.COPY}


class CudaTracer(Tracer):
    profiled_device = "cuda"

    def activities(self, events: list[Event], operators: list[Event]) -> Iterator[Activity]:
        callers = {event["args"].get("External id"): event["name"] for event in operators}
        # Of the variants that an autotuner compiled, this keeps the last.
        cubins = sorted(self._scratch.glob(".triton/cache/*/*.cubin"), key=lambda path: path.stat().st_mtime_ns)
        triton = {path.stem: str(path.relative_to(self._scratch).with_suffix("")) for path in cubins}
        symbols = {name: name for name in triton} | {torch._C._demangle(each): each for each in self._script.symbols}
        for event in events:
            if kind := _GPU_KINDS.get(event.get("cat", "")):
                name, facts = event["name"], event["args"]
                yield Activity(
                    kind=kind,
                    name=name[:LONGEST_NAME],
                    time_us=event["dur"],
                    symbol=symbols.get(name, "")[:LONGEST_NAME],
                    triton_files=triton.get(name, ""),
                    operator=callers.get(facts.get("External id", -1), ""),
                    grid=tuple(facts.get("grid", ())),
                    block=tuple(facts.get("block", ())),
                    registers=facts.get("registers per thread"),
                    shared_bytes=facts.get("shared memory"),
                )

    def multiprocessor(self) -> Multiprocessor:
        return describe_multiprocessor()

    def measured_by_tool(self) -> AbstractContextManager[object]:
        measuring: AbstractContextManager[object] = torch.cuda.profiler.profile()
        return measuring


def describe_multiprocessor() -> Multiprocessor:
    def attribute(name: str) -> int:
        which = getattr(driver.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return int(checked(driver.cuDeviceGetAttribute(which, 0)))

    return Multiprocessor(
        threads=attribute("MAX_THREADS_PER_MULTIPROCESSOR"),
        blocks=attribute("MAX_BLOCKS_PER_MULTIPROCESSOR"),
        registers=attribute("MAX_REGISTERS_PER_MULTIPROCESSOR"),
        shared_bytes=attribute("MAX_SHARED_MEMORY_PER_MULTIPROCESSOR"),
        reserved_shared_bytes=attribute("RESERVED_SHARED_MEMORY_PER_BLOCK"),
    )
