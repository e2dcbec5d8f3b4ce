"""The referee and the reference's player stay between jobs, and nothing of one job reaches the next."""

import contextlib
import math
import os
import signal
import time
from dataclasses import replace

import psutil
import pynvml
import pytest

from kerneljudge.judge import Submission, Verdict
from kerneljudge.judge.controller import residents
from kerneljudge.judge.controller.spare import Spare
from kerneljudge.judge.problem.loading import problem_from_files

REFERENCE = b"""
import torch
class Model(torch.nn.Module):
    def forward(self, x): return x.tanh()
def get_inputs(): return [torch.randn(1000)]
def get_init_inputs(): return []
"""
PROBLEM = problem_from_files("tanh", {"reference.py": REFERENCE})


def submission(body, before=""):
    source = f"import torch\n{before}\nclass ModelNew(Model):\n  def forward(self, x): {body}"
    return Submission("s.py", source.encode())


RIGHT = submission("return x.tanh()")


def starts_a_referee(judge, problem=PROBLEM, source=RIGHT, mode="test", verdict=Verdict.ACCEPTED):
    steps = []
    result = judge.judge(problem, source, mode=mode, progress=steps.append)
    assert result.verdict is verdict, result.message
    return any("expected outputs" in step.text for step in steps)


def resting_after_a_job(judge):
    starts_a_referee(judge)
    judge.rest()
    before = set(psutil.Process().children(recursive=True))
    starts_a_referee(judge, mode="benchmark")
    return set(psutil.Process().children(recursive=True)) - before


@pytest.fixture
def spare(judge, monkeypatch):
    """A new judge's. Its player ends also if the test fails, since the judge will then no longer know of it."""
    judge.rest()
    monkeypatch.setattr(judge._residents, "spare", Spare())
    yield judge._residents.spare
    judge.rest()


def test_one_referee_serves_every_mode_and_outlives_wrong_answers(judge):
    judge.rest()
    jobs = [
        {},
        {"mode": "benchmark"},
        {"source": submission("return x"), "verdict": Verdict.WRONG_ANSWER},
        {"source": submission("return 1", before="1 / 0"), "verdict": Verdict.RUNTIME_ERROR},
        {"mode": "ranked"},
    ]

    assert [starts_a_referee(judge, **job) for job in jobs] == [True, False, False, False, False]


def test_another_version_or_other_options_get_their_own(judge):
    starts_a_referee(judge)

    assert starts_a_referee(judge, replace(PROBLEM, files={"reference.py": REFERENCE + b"\n"}))
    assert starts_a_referee(judge, PROBLEM.called_with(training=True))


def test_a_submission_finds_nothing_of_the_one_before(judge):
    leaves = "import builtins, pathlib\nbuiltins.left = 1\npathlib.Path('left').touch()\nprint('first')"
    looks = "import builtins, os\nassert not hasattr(builtins, 'left') and not os.path.exists('left')"
    first = judge.judge(PROBLEM, submission("return x.tanh_()", leaves), mode="benchmark")

    second = judge.judge(PROBLEM, submission("return x.tanh()", looks), mode="benchmark")

    assert (first.log, second.verdict, second.log) == ("first\n", Verdict.ACCEPTED, ""), second.message


def test_a_player_is_started_ahead_and_serves_one_job(judge, spare):
    tells = submission("return x.tanh()", "import glob\nprint(*glob.glob('mark*', root_dir='..'), end='')")
    for _ in range(2):
        starts_a_referee(judge)
    ahead = []
    for number, mode in enumerate(("test", "benchmark", "benchmark", "test")):
        _, starting = spare._waiting
        starting.result().process.write_file(f"mark{number}", b"")
        ahead.append(judge.judge(PROBLEM, tells, mode=mode).log == f"mark{number}")

    assert ahead == [True, not judge.device.platform.untimed_environment, True, True]


def test_where_the_device_is_looked_at_after_each_job_the_next_player_starts_after_that(judge, spare):
    for _ in range(2):
        starts_a_referee(judge)
        assert spare.processes == 0
        judge.complaint()

    assert spare.processes == 1


def test_the_accuracy_of_a_large_output_is_against_the_truth_whether_or_not_it_equals_the_reference(judge):
    reference = REFERENCE.replace(b"x.tanh()", b"(x + 100) - 100").replace(b"1000", b"1 << 20")
    problem = problem_from_files("rounds", {"reference.py": reference})
    same, exact = (
        judge.judge(problem, submission(body), mode="test") for body in ("return (x + 100) - 100", "return x.clone()")
    )

    # Near 100, floats are 2^-17 apart.
    assert same.accuracy == pytest.approx(-math.log10(2**-17 / 12**0.5), abs=0.01)
    assert exact.accuracy == pytest.approx(7.22, abs=0.01)


def test_a_referee_that_has_died_is_replaced_unnoticed(judge):
    for process in resting_after_a_job(judge):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)

    assert starts_a_referee(judge, mode="benchmark")


def test_they_leave_when_no_job_comes(judge, monkeypatch):
    resting = resting_after_a_job(judge)
    monkeypatch.setattr(residents, "IDLE_SECONDS", 0.1)

    starts_a_referee(judge)

    assert resting
    assert psutil.wait_procs(resting, timeout=20)[1] == []


@pytest.mark.gpu
def test_resting_processes_are_not_taken_for_another_program_and_hold_no_more_after_more_jobs(judge_on):
    judge = judge_on("cuda")

    def used_bytes():
        for _ in range(3):
            starts_a_referee(judge, mode="benchmark")
        judge.complaint()
        time.sleep(1)
        pynvml.nvmlInit()
        return pynvml.nvmlDeviceGetMemoryInfo(pynvml.nvmlDeviceGetHandleByUUID(judge.device.uuid)).used

    assert abs(used_bytes() - used_bytes()) < 64 << 20
    assert judge.complaint() is None
    assert not starts_a_referee(judge)
