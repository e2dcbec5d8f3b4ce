"""What a worker needs of a judge. `process` does it on this machine, and `container` in Docker."""

from collections.abc import Sequence
from typing import Protocol

from kerneljudge.judge.builder import Build
from kerneljudge.judge.device import Device
from kerneljudge.judge.engine import Progress, SelfTest
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.result import Mode, Result
from kerneljudge.judge.sandbox.trials import Trial
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import Text
from kerneljudge.judge.validation import ProblemReport


class Backend(Protocol):
    device: Device

    def judge(
        self,
        problem: Problem,
        submission: Submission,
        *,
        mode: Mode | str = ...,
        time_limit: float | None = ...,
        progress: Progress | None = ...,
    ) -> Result: ...

    def build(
        self,
        problem: Problem,
        submission: Submission,
        *,
        device: Device | None = ...,
        requests: Sequence[str] = ...,
        progress: Progress | None = ...,
    ) -> Build: ...

    def run(
        self,
        problem: Problem,
        submission: Submission,
        build: Build,
        *,
        mode: Mode | str = ...,
        time_limit: float | None = ...,
        progress: Progress | None = ...,
    ) -> Result: ...

    def check_problem(self, problem: Problem, *, progress: Progress | None = ...) -> ProblemReport: ...

    def list_cases(self, script: bytes) -> bytes | Text:
        """What the script of a provisional problem gives, or why it fails."""

    def self_test(self) -> SelfTest: ...

    def try_protections(self, *, quick: bool = ...) -> Trial: ...

    def complaint(self) -> Text | None: ...

    def cancel(self) -> None: ...

    def close(self) -> None: ...
