"""Calls under torch's profiler, and what its trace says about them."""

import json
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from msgspec.structs import replace

from kerneljudge.judge.profiling.messages import (
    MOST_ACTIVITIES,
    Activity,
    CaseTrace,
    Multiprocessor,
    Script,
)
from kerneljudge.judge.runtime.own_kernel import OwnCodeDetector

Event = dict[str, Any]

CALL_EVENT = "kerneljudge::forward"


class Tracer(ABC):
    """A platform's part of a rerun, inside the confined process."""

    # torch's name for the device whose activity it records, beside that of the processor.
    profiled_device: str | None = None

    def __init__(self, script: Script, scratch: Path) -> None:
        self._script = script
        self._scratch = scratch

    @abstractmethod
    def activities(self, events: list[Event], operators: list[Event]) -> Iterator[Activity]: ...

    def multiprocessor(self) -> Multiprocessor | None:
        return None

    def measured_by_tool(self) -> AbstractContextManager[object]:
        """Around the one call that an outside tool is to measure."""
        return nullcontext()


def tracer_for(script: Script, scratch: Path) -> Tracer:
    tracer: Tracer = script.device.platform.load("tracer")(script, scratch)
    return tracer


def trace_calls(forward: Callable[[], None], calls: int, script: Script, scratch: Path) -> CaseTrace:
    tracer, detector = tracer_for(script, scratch), OwnCodeDetector(scratch)
    detector.watch()
    with torch.autograd.profiler.profile(use_device=tracer.profiled_device, use_kineto=True) as profiler:
        for _ in range(calls):
            with torch.autograd.profiler.record_function(CALL_EVENT):
                forward()
    exported = scratch / ".events.json"
    profiler.export_chrome_trace(str(exported))
    events = [event for event in json.loads(exported.read_bytes())["traceEvents"] if event.get("ph") == "X"]
    operators = [event for event in events if event.get("cat") == "cpu_op" and event["name"].startswith("aten::")]
    return CaseTrace(
        activities=_for_one_call(tracer.activities(events, operators), calls),
        operators=frozenset(event["name"] for event in operators),
        own_code_ran=not tracer.profiled_device and detector.saw_own_code(),
        calls=calls,
    )


def _for_one_call(launches: Iterator[Activity], calls: int) -> tuple[Activity, ...]:
    times: defaultdict[Activity, list[float]] = defaultdict(list)
    for launch in launches:
        times[replace(launch, time_us=0.0)].append(launch.time_us)
    activities = [
        replace(activity, launches=len(each) / calls, time_us=math.fsum(each) / calls)
        for activity, each in times.items()
    ]
    return tuple(sorted(activities, key=lambda activity: -activity.time_us)[:MOST_ACTIVITIES])
