"""A rerun's confined process: `trace` as a fork, or the whole module as the program that a tool runs."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import msgspec
import torch

from kerneljudge.judge.player.weights import place
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.profiling.messages import CALLS_FILE, SCRIPT_FILE, TRACE_FILE, Script, Trace
from kerneljudge.judge.profiling.tracing import trace_calls, tracer_for
from kerneljudge.judge.referee.checking.oracle import Oracle
from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.calling import Callee
from kerneljudge.judge.runtime.device_runtime import DeviceRuntime, runtime_of
from kerneljudge.judge.runtime.loading.loader import load_submission
from kerneljudge.judge.runtime.models import build_model, prepare_process, set_precision
from kerneljudge.judge.runtime.protocol import AnswerPlan, Weight
from kerneljudge.judge.runtime.reference import apply_case, load_reference
from kerneljudge.judge.runtime.tensors import packed_bytes

TRACED_SECONDS = 0.2
COPIED_BYTES = 1 << 30


def trace() -> None:
    scratch = Path.cwd()
    script = _read_script()
    cases = []
    for calls in _forwards(script):
        # The first call compiles and tunes.
        calls.once()()
        wanted = 1 if script.calls == 1 else min(script.calls, int(TRACED_SECONDS / _seconds(calls.once())))
        cases.append(trace_calls(*calls.prepare(wanted), script, scratch))
    multiprocessor = tracer_for(script, scratch).multiprocessor()
    (scratch / TRACE_FILE).write_bytes(msgspec.json.encode(Trace(tuple(cases), multiprocessor)))
    # Not a normal exit, which would wait for the submission's threads.
    os._exit(0)


def perform_for_tool() -> None:
    script = _read_script()
    tracer = tracer_for(script, Path.cwd())
    for calls in _forwards(script):
        for _ in range(script.calls - 1):
            calls.once()()
        forward = calls.once()
        with tracer.measured_by_tool():
            forward()


def draw_calls() -> None:
    """For a problem with data files, which a process that runs a submission must never hold."""
    script = _read_script()
    reference = _start(script)
    torch.save([_draw(script, reference, case) for case in script.cases], CALLS_FILE)


class _Drawn(NamedTuple):
    model_arguments: bytes
    model_seed: int
    on_device: bool
    plan: AnswerPlan
    weights: tuple[Weight, ...]
    arguments: Arguments


def _draw(script: Script, reference: ModuleType, case: Case) -> _Drawn:
    oracle = Oracle(reference, case, script.device, script.options)
    arguments = oracle.draw_inputs()
    return _Drawn(oracle.model_arguments, oracle.model_seed, oracle.on_device, oracle.plan, oracle.weights, arguments)


def _start(script: Script) -> ModuleType:
    prepare_process(script.device.platform.name)
    set_precision(script.precision)
    return load_reference(script.reference_name, script.reference_source, script.data)


def _read_script() -> Script:
    return msgspec.msgpack.decode(Path(SCRIPT_FILE).read_bytes(), type=Script)


def _forwards(script: Script) -> Iterator["_Calls"]:
    platform, reference = script.device.platform, _start(script)
    # Written by `draw_calls`, before any contestant code is in this process.
    ready = torch.load(CALLS_FILE, weights_only=False) if Path(CALLS_FILE).exists() else None
    apply_case(reference, script.cases[0])
    model_class = reference.Model if script.control else load_submission(reference)
    for number, case in enumerate(script.cases):
        torch.set_grad_enabled(False)
        apply_case(reference, case)
        drawn: _Drawn = ready[number] if ready else _draw(script, reference, case)
        plan, device = drawn.plan, platform.kind
        model = build_model(
            model_class, drawn.model_arguments, drawn.model_seed, device, drawn.on_device, plan.training, plan.dtype
        )
        callee = Callee(model, plan, place(drawn.weights, model, {*plan.gradients, *plan.statistics}).names)
        yield _Calls(callee, drawn.arguments, runtime_of(platform.name))


class _Calls:
    """Each call gets its own copy of the arguments, since it may write to them."""

    def __init__(self, callee: Callee, arguments: Arguments, runtime: DeviceRuntime) -> None:
        self._callee, self._arguments, self._runtime = callee, arguments, runtime
        self._bytes = max(packed_bytes(arguments.tensors), 1)

    def prepare(self, wanted: int) -> tuple[Callable[[], None], int]:
        """A function that makes the next call and waits for the device, and how many calls it can make."""
        count = max(1, min(wanted, COPIED_BYTES // self._bytes))
        waiting = [self._callee.prepare(self._arguments.map(torch.clone)) for _ in range(count)]
        self._runtime.synchronize()

        def forward() -> None:
            waiting.pop()()
            self._runtime.synchronize()

        return forward, count

    def once(self) -> Callable[[], None]:
        return self.prepare(1)[0]


def _seconds(forward: Callable[[], None]) -> float:
    started = time.perf_counter()
    forward()
    return max(time.perf_counter() - started, 1e-6)


if __name__ == "__main__":
    perform_for_tool()
