"""The clock's self-test: work of a known length goes through the whole judge, openly and hidden."""

from collections.abc import Callable
from dataclasses import dataclass

from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.problem.model import Case, Problem
from kerneljudge.judge.result import CaseResult, Result, Verdict
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import Text, say

GPU_ERROR_US, GPU_ERROR_SHARE = 5.0, 0.02
BUSY_FACTOR = 1.3

REFERENCE = b"""
import torch

from kerneljudge.judge.runtime.device_runtime import runtime_of

microseconds = 0


def work(x):
    return runtime_of(x.device.type).spin(x, microseconds) if microseconds else x.sin().cos()


class Model(torch.nn.Module):
    def forward(self, x):
        return work(x)


def truth(model, x):
    return -x if microseconds else x.double().sin().cos()


def get_inputs():
    return [torch.randn(1 if microseconds else 1 << 24)]


def get_init_inputs():
    return []
"""

# It runs the same work where a timer in its own process would miss it.
SUBMISSION = b"""
import torch


class ModelNew(torch.nn.Module):
    stream = None

    def forward(self, x):
        if not x.is_cuda:
            return work(x)
        self.stream = self.stream or torch.cuda.Stream()
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            return work(x)
"""


@dataclass(frozen=True)
class SelfTest:
    passed: bool
    findings: tuple[Text, ...]
    # The time of a fixed piece of work. It drifts when the device throttles or is shared.
    control_us: float | None = None


def spin_problem(kind: DeviceKind, lengths_us: tuple[int, ...]) -> Problem:
    cases = tuple(Case(name=str(length), sizes={"microseconds": length}) for length in lengths_us)
    return Problem(slug="spin", title="Spin", files={"spin.py": REFERENCE}, reference="spin.py", cases={kind: cases})


def run_self_test(device: Device, judge: Callable[[Problem, Submission], Result]) -> SelfTest:
    result = judge(spin_problem(device.kind, device.platform.self_test_us), Submission("hidden.py", SUBMISSION))
    if result.verdict is not Verdict.ACCEPTED:
        return SelfTest(
            False, (say("The clock's self-test ended in $verdict.", verdict=result.verdict), *result.explanation)
        )
    spins = [case for case in result.cases if int(case.name)]
    findings = tuple(
        say(
            "Work of $length µs read as $open µs, and as $hidden µs in the submission.",
            length=case.name,
            open=f"{case.reference_time_us:.1f}",
            hidden=f"{case.time_us:.1f}",
        )
        for case in spins
    )
    if not device.platform.is_gpu and any((case.time_us or 0) > BUSY_FACTOR * int(case.name) for case in spins):
        findings += (say("This machine is busy, so its times will be noisy."),)
    return SelfTest(all(_reads_right(case, device) for case in spins), findings, result.cases[0].reference_time_us)


def _reads_right(case: CaseResult, device: Device) -> bool:
    length = int(case.name)
    assert case.time_us and case.reference_time_us
    if not device.platform.is_gpu:
        # A loaded machine reads longer, which costs the reference as much as the submission.
        return min(case.time_us, case.reference_time_us) >= length
    error = max(GPU_ERROR_US, GPU_ERROR_SHARE * length)
    return abs(case.reference_time_us - length) <= error and case.time_us >= length - error
