"""A rerun's confined process: `trace` as a fork, or the whole module as the program that a tool runs."""

import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import msgspec
import torch

from kerneljudge.judge.profiling.messages import SCRIPT_FILE, TRACE_FILE, Script, Trace
from kerneljudge.judge.profiling.tracing import trace_calls, tracer_for
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.runtime.calling import call_model
from kerneljudge.judge.runtime.device_runtime import DeviceRuntime
from kerneljudge.judge.runtime.loading.loader import load_submission
from kerneljudge.judge.runtime.models import build_model, prepare_process, set_precision
from kerneljudge.judge.runtime.reference import apply_case, load_reference

TRACED_SECONDS = 0.2


def trace() -> None:
    scratch = Path.cwd()
    script = _read_script()
    cases = []
    for forward in _forwards(script):
        # The first call compiles and tunes.
        forward()
        calls = 1 if script.calls == 1 else max(1, min(script.calls, int(TRACED_SECONDS / _seconds(forward))))
        cases.append(trace_calls(forward, calls, script, scratch))
    multiprocessor = tracer_for(script, scratch).multiprocessor()
    (scratch / TRACE_FILE).write_bytes(msgspec.json.encode(Trace(tuple(cases), multiprocessor)))
    # Not a normal exit, which would wait for the submission's threads.
    os._exit(0)


def perform_for_tool() -> None:
    script = _read_script()
    tracer = tracer_for(script, Path.cwd())
    for forward in _forwards(script):
        for _ in range(script.calls - 1):
            forward()
        with tracer.measured_by_tool():
            forward()


def _read_script() -> Script:
    return msgspec.msgpack.decode(Path(SCRIPT_FILE).read_bytes(), type=Script)


def _forwards(script: Script) -> Iterator[Callable[[], None]]:
    """For each case, a function that makes one call and waits for the device."""
    platform = script.device.platform
    prepare_process(platform.name)
    set_precision(script.precision)
    reference = load_reference(script.reference_name, script.reference_source)
    apply_case(reference, script.cases[0])
    model_class = reference.Model if script.control else load_submission(reference)
    for case in script.cases:
        torch.set_grad_enabled(False)
        task = Task(reference, case, script.device, script.precision, None)
        arguments = task.draw_inputs().join()
        task.release()
        model = build_model(model_class, task.model_arguments, task.model_seed, platform.kind, task.on_device)
        yield partial(_call, model, arguments, task.runtime)


def _call(model: object, arguments: list[object], runtime: DeviceRuntime) -> None:
    call_model(model, arguments)
    runtime.synchronize()


def _seconds(forward: Callable[[], None]) -> float:
    started = time.perf_counter()
    forward()
    return max(time.perf_counter() - started, 1e-6)


if __name__ == "__main__":
    perform_for_tool()
