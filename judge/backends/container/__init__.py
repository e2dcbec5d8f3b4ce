"""The Docker sandbox: a judge that does each job in a container of its own.

The container runs an ordinary `Judge`, so the process sandbox still keeps the referee and the players apart in it.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self, TypeVar

import msgspec

from kerneljudge.judge.backends.container import messages
from kerneljudge.judge.backends.container.docker_engine import Container, DockerEngine
from kerneljudge.judge.builder import Build
from kerneljudge.judge.device import Device, DeviceKind, find_device
from kerneljudge.judge.engine import BuildNeeded, Cancelled, Progress, SelfTest
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.result import Mode, Result
from kerneljudge.judge.sandbox import SandboxError
from kerneljudge.judge.sandbox.trials import Trial
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import Text
from kerneljudge.judge.validation import ProblemReport, ValidationError

__all__ = ["ContainerJudge"]

Answer = TypeVar("Answer")


class ContainerJudge:
    """A `Backend`. `image` holds this version of kerneljudge, and the engine runs on this machine."""

    def __init__(self, device: Device | DeviceKind | str | None = None, *, image: str) -> None:
        self.device = device if isinstance(device, Device) else find_device(device)
        self._engine = DockerEngine(image, self.device)
        self._lock = threading.Lock()
        self._running: set[Container] = set()
        self._closed = False
        # Started ahead of its job, which then need not wait for torch to load.
        self._spare: Container | None = None
        self._start_spare()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._spare:
                self._spare.remove()
                self._spare = None
        self.cancel()
        self._engine.close()

    def cancel(self) -> None:
        with self._lock:
            while self._running:
                self._running.pop().hang_up()

    def judge(
        self,
        problem: Problem,
        submission: Submission,
        *,
        mode: Mode | str = Mode.RANKED,
        time_limit: float | None = None,
        progress: Progress | None = None,
    ) -> Result:
        return self._call(messages.JudgeCall(problem, submission, Mode(mode), time_limit), Result, progress)

    def build(
        self,
        problem: Problem,
        submission: Submission,
        *,
        device: Device | None = None,
        requests: Sequence[str] = (),
        progress: Progress | None = None,
    ) -> Build:
        return self._call(messages.BuildCall(problem, submission, device, tuple(requests)), Build, progress)

    def run(
        self,
        problem: Problem,
        submission: Submission,
        build: Build,
        *,
        mode: Mode | str = Mode.RANKED,
        time_limit: float | None = None,
        progress: Progress | None = None,
    ) -> Result:
        return self._call(messages.RunCall(problem, submission, build, Mode(mode), time_limit), Result, progress)

    def check_problem(self, problem: Problem, *, progress: Progress | None = None) -> ProblemReport:
        return self._call(messages.CheckCall(problem), ProblemReport, progress)

    def list_cases(self, script: bytes) -> bytes | Text:
        kind: Any = bytes | Text
        listing: bytes | Text = self._call(messages.ListCall(script), kind)
        return listing

    def complaint(self) -> Text | None:
        return self.device.platform.complaint(self.device)

    def self_test(self) -> SelfTest:
        return self._call(messages.SelfTestCall(), SelfTest)

    def try_protections(self, *, quick: bool = False) -> Trial:
        """Those of the process sandbox, as they are inside a container."""
        return self._call(messages.TrialCall(quick), Trial)

    def _call(self, call: messages.Call, kind: type[Answer], progress: Progress | None = None) -> Answer:
        with self._lock:
            spare, self._spare = self._spare, None
            if spare and not spare.is_running():
                spare.remove()
                spare = None
            container = spare or self._engine.start()
            self._running.add(container)
        try:
            return msgspec.json.decode(_converse(container, call, progress), type=kind)
        except SandboxError:
            if container not in self._running:
                raise Cancelled from None
            raise
        finally:
            self._replace(container)

    def _replace(self, container: Container) -> None:
        with self._lock:
            self._running.discard(container)
            container.remove()
            # Not sooner: loading torch would disturb the times.
            if not (self._closed or self._spare):
                self._start_spare()

    def _start_spare(self) -> None:
        # The next call tries again, and says why it fails.
        with suppress(SandboxError):
            self._spare = self._engine.start()


def _converse(container: Container, call: messages.Call, progress: Progress | None) -> msgspec.Raw:
    for line in container.ask(messages.encode(call)):
        match messages.REPLIES.decode(line):
            case messages.Progressed(text) if progress:
                progress(text)
            case messages.Returned(value):
                return value
            case messages.NeedsBuild(request):
                raise BuildNeeded(request)
            case messages.CheckFailed(text):
                raise ValidationError(text)
            case messages.Refused(reason):
                raise ValueError(reason)
    raise SandboxError(f"The container ended without an answer. {container.errors}")
