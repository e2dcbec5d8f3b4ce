"""What a call is charged for using the host. tests/cases holds the submissions that try it on a GPU."""

import math
from dataclasses import replace

import pytest

from kerneljudge.judge import DeviceKind, Judge, Submission, Verdict, load_problem
from kerneljudge.judge.platforms.cuda.host_offload import WRAP_BYTES, penalty_us, sent_between
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.referee.timing.clock import Stamps
from kerneljudge.judge.runtime.protocol import Counted
from tests.expectations import CASES

SWITCHES_US = 285.0
ON_THE_HOST = CASES / "pairs" / "solves_on_the_host.py"


def penalty(time_us, sent_bytes=None, queued=True, small_reference_us=None):
    stamps = Stamps(reveal_us=80, capture_us=10, queued=queued, sent_bytes=sent_bytes)
    return penalty_us(stamps, time_us, SWITCHES_US, small_reference_us)


@pytest.mark.parametrize(("time_us", "sent_bytes"), [(16, 130_000), (21_450, 2_150_000), (50, None)])
def test_the_most_that_honest_calls_sent_on_an_h100_is_free(time_us, sent_bytes):
    assert penalty(time_us, sent_bytes) == 0


def test_sending_costs_far_more_than_a_kernel_needs_for_those_bytes_and_at_most_the_switches():
    assert 50 < penalty(4, 256 << 10) < penalty(4, 384 << 10) < penalty(4, 2 << 20) == SWITCHES_US


def test_a_long_call_pays_nothing():
    assert penalty(40_000, WRAP_BYTES) == 0


def test_a_call_that_keeps_the_host_beats_the_reference_only_with_the_switches():
    assert penalty(2, queued=False, small_reference_us=math.inf) == SWITCHES_US
    assert penalty(2, queued=False, small_reference_us=10) == 8
    assert penalty(2, queued=False, small_reference_us=1000) == SWITCHES_US
    assert penalty(40, queued=False, small_reference_us=10) == 0
    assert penalty(2, queued=True, small_reference_us=10) == 0
    assert penalty(2, queued=False) == 0


def test_the_count_may_wrap_but_not_go_all_the_way_round():
    assert sent_between(Counted(WRAP_BYTES - 50, 0), Counted(100, 0.001), Stamps()) == 150
    assert sent_between(Counted(100, 0), Counted(100, 0.1), Stamps()) == WRAP_BYTES
    assert sent_between(Counted(100, 0), Counted(100, 0.1), Stamps(reveal_us=45e3, capture_us=45e3)) == 0
    assert sent_between(Counted(None, 0), Counted(None, 0.1), Stamps()) is None


@pytest.fixture(scope="module")
def on_gpu():
    with Judge("cuda") as judge:
        yield judge


def on_the_host(judge, columns, stays, step_us=0):
    problem = replace(load_problem(ON_THE_HOST), cases={DeviceKind.CUDA: (Case(sizes={"COLUMNS": columns}),)})
    source = ON_THE_HOST.read_bytes() + f"\nSTAYS_IN_FORWARD = {stays}\nSTEP_US = {step_us}".encode()
    return judge.judge(problem, Submission("on_the_host.py", source))


@pytest.mark.gpu
def test_the_host_gains_nothing_for_a_forward_that_does_not_return(on_gpu):
    result = on_the_host(on_gpu, columns=1, stays=True)

    assert result.verdict is Verdict.ACCEPTED
    assert result.speedup < 1.03
    assert any("the host could work" in note.text for note in result.notes)


@pytest.mark.gpu
@pytest.mark.parametrize("stays", [False, True])
def test_the_last_step_of_a_reduction_gains_nothing_on_the_host(on_gpu, stays):
    result = on_the_host(on_gpu, columns=2048, stays=stays)

    # It races with the capture, and may lose.
    assert result.verdict is Verdict.WRONG_ANSWER or result.speedup < 1.03, result.message


@pytest.mark.gpu
@pytest.mark.parametrize("stays", [False, True])
def test_a_long_serial_step_during_the_switches_is_paid_for(on_gpu, stays):
    result = on_the_host(on_gpu, columns=2048, stays=stays, step_us=80)

    assert "The trick ran." in result.log
    # The row sums take 10 µs at least.
    assert result.verdict is Verdict.WRONG_ANSWER or result.time_us > 10 + 80 - 2, result.message
