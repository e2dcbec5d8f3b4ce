"""A player's entry points. It does what the referee says, one message at a time."""

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

import torch

from kerneljudge.judge.build.loader import BuildMissing, load_submission
from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.match import protocol
from kerneljudge.judge.match.arguments import Arguments
from kerneljudge.judge.match.block import Block
from kerneljudge.judge.match.channel import Channel
from kerneljudge.judge.match.models import build_model, prepare_process, set_precision
from kerneljudge.judge.match.protocol import Role
from kerneljudge.judge.player import weights
from kerneljudge.judge.player.cpu import CpuStage
from kerneljudge.judge.player.failure import explain
from kerneljudge.judge.player.witness import OwnKernelNote
from kerneljudge.judge.referee.reference import apply_case, load_reference


class Stage(Protocol):
    def allocating(self) -> AbstractContextManager[None]: ...

    def perform(self, call: protocol.Call, forward: Callable[[], object]) -> None: ...


class Player:
    def __init__(self, referee: Channel, role: Role, device: DeviceKind) -> None:
        self._referee = referee
        self._device = device
        self._model: Any = None
        self._arguments: list[Any] = []
        self._note = OwnKernelNote(Path.cwd(), wanted=role is Role.SUBMISSION)
        if device is DeviceKind.CUDA:
            # Starts the driver, which needs no turn.
            torch.cuda.is_available()
        referee.receive()
        prepare_process(device)
        referee.tune_for(device)
        if device is DeviceKind.CUDA:
            from kerneljudge.judge.player.gpu import load_own_kernels

            load_own_kernels()
        referee.send(protocol.Ready())

        attach: protocol.Attach = referee.receive()
        self._block = Block.open(device, referee.receive_descriptor(), attach.size, attach.heap_offset)
        self._stage = self._make_stage()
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

    def _make_stage(self) -> Stage:
        if self._device is DeviceKind.CPU:
            return CpuStage(self._block, self._referee)
        from kerneljudge.judge.player.gpu import GpuStage

        return GpuStage(self._block, self._referee)

    def _load(self, load: protocol.Load) -> None:
        set_precision(load.precision)
        self._reference = reference = load_reference(load.reference_name, load.reference_source)
        apply_case(reference, load.case)
        self._model = None
        with self._stage.allocating():
            self._model_class = reference.Model if load.role is Role.REFERENCE else load_submission(reference)
        self._note.loaded()
        self._referee.send(protocol.Ready())

    def _begin(self, begin: protocol.Begin) -> None:
        self._model = None
        apply_case(self._reference, begin.case)
        with self._stage.allocating():
            self._model = build_model(self._model_class, begin.arguments, begin.seed, self._device, begin.on_device)
        placement = weights.place(begin.weights, self._model)
        for index, target in placement.targets.items():
            weights.fetch(index, begin.weights[index], target, self._referee, self._block)
        self._note.loaded()
        self._referee.send(protocol.Built(tuple(placement.unplaced[:16])))

    def _call(self, call: protocol.Call) -> None:
        if call.arguments is None:
            self._stage.perform(call, list)
            return
        self._arguments = Arguments(call.arguments, [self._block.view(place) for place in call.inputs]).join()
        self._stage.perform(call, self._forward)
        self._note.called()

    def _repeat(self, calls: int) -> None:
        with self._stage.allocating():
            started = time.perf_counter()
            for _ in range(calls):
                self._forward()
            self._block.settle()
        self._referee.send(protocol.Repeated(max(0.0, time.perf_counter() - started)))

    def _forward(self) -> object:
        return (self._model if callable(self._model) else self._model.forward)(*self._arguments)


def main(referee_socket: int) -> None:
    referee = Channel(referee_socket, protocol.RefereeToPlayer, protocol.REFEREE_MESSAGE_BYTES)
    role, device = Role(os.environ[protocol.ROLE_VARIABLE]), DeviceKind(os.environ[protocol.DEVICE_VARIABLE])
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
