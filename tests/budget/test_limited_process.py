import os
import re
import signal
import threading

import pytest

from kerneljudge.contest.budget import Allowance, Busy, LimitedProcess, OverBudget, allowing


@pytest.fixture(scope="module")
def process():
    return LimitedProcess(seconds=0.2)


@pytest.mark.parametrize(
    "call",
    [(re.match, "(a+)+$", "a" * 99 + "!"), (pow, 7, 10**8), (bytearray, 1 << 30), (re.compile, "(" * 9999)],
    ids=["backtracking", "native code", "memory", "nesting"],
)
def test_a_costly_call_is_stopped_and_the_next_is_answered(process, call):
    with pytest.raises(OverBudget):
        process.call(*call)
    assert process.call(divmod, 7, 2) == (3, 1)


def test_an_error_comes_back_and_the_child_stays(process):
    child = process.call(os.getpid)
    with pytest.raises(ZeroDivisionError):
        process.call(divmod, 1, 0)
    assert process.call(os.getpid) == child != os.getpid()


def test_a_child_that_is_killed_is_not_the_inputs_fault(process):
    with pytest.raises(ChildProcessError):
        process.call(signal.raise_signal, signal.SIGKILL)
    assert process.call(abs, -1) == 1


def test_a_request_waits_no_longer_than_its_allowance(process):
    holding, done = threading.Event(), threading.Event()

    def hold():
        with process.turn():
            holding.set()
            done.wait()

    thread = threading.Thread(target=hold)
    thread.start()
    holding.wait()
    with allowing(Allowance(seconds=0.05)):
        with pytest.raises(Busy):
            process.call(abs, 1)
        done.set()
        thread.join()
        with pytest.raises(Busy):
            process.call(abs, 1)
    assert process.call(abs, 1) == 1
