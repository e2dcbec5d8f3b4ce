"""A problem that passes the check leaves room for a submission that is like its reference."""

from contextlib import nullcontext
from dataclasses import replace
from types import ModuleType

import pytest

from kerneljudge.judge import Judge, Submission, Verdict
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.problem import problem_from_files
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.referee.buffer_plan import needed_bytes
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.soundness.survey import survey
from kerneljudge.judge.validation import Reason, check, check_problem
from tests.problems.sources import reference

CHECKER = """
def check_output(inputs, output, expected):
    {}
    return None if torch.allclose(output, expected, atol=1e-6) else "They differ."
"""


def holding(size, extra=""):
    """Its forward needs this many bytes for a moment."""
    forward = f"x.tanh() * torch.ones({int(size)}, dtype=torch.uint8, device=x.device)[-1]"
    return problem_from_files("trial", {"reference.py": reference(forward, extra=extra)})


def reasons(report):
    return [finding.reason for finding in report.refusals]


def test_room_is_kept_for_what_a_checker_allocates(monkeypatch):
    module = ModuleType("reference")
    exec(reference(extra=CHECKER.format("")), vars(module))
    task = Task(module, Case(name="default"), cpu_device(), None, None)
    monkeypatch.setattr(task.runtime, "peak_memory", lambda: nullcontext([10**10]))
    before = needed_bytes([task])

    survey(task)

    assert needed_bytes([task]) - before == pytest.approx(10**10, rel=0.001)


@pytest.mark.parametrize(("size", "refusals"), [(1, []), (600 << 20, [Reason.DOES_NOT_FIT])])
def test_with_little_memory_to_spare_the_reference_is_tried_as_a_submission(cpu_judge, monkeypatch, size, refusals):
    def finding_it_tight(*arguments, inspect=check.inspect):
        inspection = inspect(*arguments)
        inspection.found.is_tight = True
        return inspection

    monkeypatch.setattr(check, "inspect", finding_it_tight)
    problem = holding(1, f"held = b'!' * {size}")

    assert (
        reasons(check_problem(cpu_judge, replace(problem, memory_limit_bytes=512 << 20, own_kernel=True))) == refusals
    )


@pytest.mark.gpu
def test_a_reference_that_fits_on_the_gpu_only_once_is_refused(tmp_path):
    with Judge("cuda", cache=tmp_path) as judge:
        assert reasons(check_problem(judge, holding(0.55 * judge.device.memory_bytes))) == [Reason.DOES_NOT_FIT]


@pytest.mark.gpu
def test_a_submission_is_not_blamed_for_the_memory_of_a_checker(tmp_path):
    with Judge("cuda", cache=tmp_path) as judge:
        total = judge.device.memory_bytes
        checker = CHECKER.format(f"torch.empty({int(0.7 * total)}, dtype=torch.uint8, device=output.device)")
        result = judge.judge(holding(0.18 * total, checker), Submission("a.py", b"ModelNew = Model"), mode="test")
    assert result.verdict is Verdict.ACCEPTED, result.message
