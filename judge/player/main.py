"""A player's entry points. It does what the referee says, one message at a time."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import torch

from kerneljudge.judge.device import platform_named
from kerneljudge.judge.player import weights
from kerneljudge.judge.player.caller import Caller
from kerneljudge.judge.player.failure import explain
from kerneljudge.judge.runtime import protocol
from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.buffer import SharedBuffer
from kerneljudge.judge.runtime.calling import Callee
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.device_runtime import runtime_of
from kerneljudge.judge.runtime.loading.loader import BuildMissing, load_submission
from kerneljudge.judge.runtime.models import build_model, prepare_process, set_precision
from kerneljudge.judge.runtime.own_kernel import OwnKernelNote
from kerneljudge.judge.runtime.protocol import Role
from kerneljudge.judge.runtime.reference import apply_case, load_reference


class Player:
    def __init__(self, referee: Channel, role: Role, device: str) -> None:
        self._referee = referee
        self._platform = platform_named(device)
        self._callee: Callee | None = None
        self._arguments = Arguments.split(())
        self._note = OwnKernelNote(Path.cwd(), wanted=role is Role.SUBMISSION)
        caller: type[Caller] = self._platform.load("caller")
        # Starts the driver, which needs no turn.
        runtime_of(device).obstacle()
        referee.receive()
        prepare_process(device)
        referee.tune_for(device)
        caller.prepare()
        referee.send(protocol.Ready())

        # A spare player is woken by the controller, and then again by its referee.
        while not isinstance(attach := referee.receive(), protocol.Attach):
            pass
        self._buffer = SharedBuffer.open(device, referee.receive_descriptor(), attach.size, attach.heap_offset)
        self._caller = caller(self._buffer, referee)
        referee.send(protocol.Ready())

    def serve(self) -> None:
        while True:
            message = self._referee.receive()
            # A submission may have turned it back on.
            torch.set_grad_enabled(False)
            match message:
                case protocol.Load():
                    self._load(message)
                case protocol.Begin():
                    self._begin(message)
                case protocol.Call():
                    self._call(message)
                case protocol.Repeat():
                    self._repeat(message.calls)

    def _load(self, load: protocol.Load) -> None:
        set_precision(load.precision)
        if not load.is_timed:
            runtime_of(self._platform.name).sleep_in_waits()
        self._reference = reference = load_reference(load.reference_name, load.reference_source, load.data)
        apply_case(reference, load.case)
        self._callee = None
        with self._caller.allocating():
            self._model_class = reference.Model if load.role is Role.REFERENCE else load_submission(reference)
        self._note.loaded()
        self._referee.send(protocol.Ready())

    def _begin(self, begin: protocol.Begin) -> None:
        self._callee, plan = None, begin.plan
        apply_case(self._reference, begin.case)
        with self._caller.allocating():
            model = build_model(
                self._model_class,
                begin.arguments,
                begin.seed,
                self._platform.kind,
                begin.on_device,
                plan.training,
                plan.dtype,
            )
        placement = weights.place(begin.weights, model, {*plan.gradients, *plan.statistics})
        self._callee = Callee(model, plan, placement.names)
        for index, target in placement.targets.items():
            weights.fetch(index, begin.weights[index], target, self._referee, self._buffer)
        self._note.loaded()
        self._referee.send(protocol.Built(tuple(placement.unplaced[:16])))

    def _call(self, call: protocol.Call) -> None:
        if call.arguments is None:
            self._caller.perform(call, list)
            return
        self._arguments = Arguments(call.arguments, self._caller.inputs(call.inputs))
        self._caller.perform(call, self._prepare())
        self._note.called()

    def _repeat(self, calls: int) -> None:
        forwards = [self._prepare() for _ in range(calls)]
        with self._caller.allocating():
            started = time.perf_counter()
            for forward in forwards:
                forward()
            self._buffer.settle()
        self._referee.send(protocol.Repeated(max(0.0, time.perf_counter() - started)))

    def _prepare(self) -> Callable[[], object]:
        assert self._callee
        return self._callee.prepare(self._arguments)


def main(referee_socket: int) -> None:
    referee = Channel(referee_socket, protocol.RefereeToPlayer, protocol.REFEREE_MESSAGE_BYTES)
    role, device = Role(os.environ[protocol.ROLE_VARIABLE]), os.environ[protocol.DEVICE_VARIABLE]
    scratch = Path.cwd()
    try:
        Player(referee, role, device).serve()
    except BuildMissing as missing:
        (scratch / protocol.LATE_BUILD_FILE).write_text(missing.request, "utf-8")
        referee.send(protocol.NeedsBuild())
    except BaseException as error:
        referee.send(explain(error, scratch / ("submission" if role is Role.SUBMISSION else ".problem")))
    # Not a normal exit, which would wait for a stream that may be held at the gate.
    os._exit(1)
