"""Trusted code on a host that cannot confine any."""

import json
import subprocess
import sys

import psutil
import pytest

from kerneljudge.judge.sandbox import Ending, ForkServer, Layers, Limit, trusting_code
from tests import needs
from tests.sandbox.scripts import eventually, is_alive, start
from tests.sandbox.worker_image import ROOT

# Runs a command on a kernel that lacks what gVisor and Linux 4 lack.
OLD_KERNEL = """
import errno, os, resource, sys
from kerneljudge.judge.sandbox import linux, seccomp
absent = [seccomp.Rule(name, seccomp.fail(errno.ENOSYS)) for name in ("landlock_create_ruleset", "pidfd_open")]
setting_nice = seccomp.equals(1, resource.RLIMIT_NICE), seccomp.differs(2, 0)
resource.setrlimit(resource.RLIMIT_NICE, (0, 0))
absent.append(seccomp.Rule("prlimit64", seccomp.fail(errno.EPERM), setting_nice))
linux.prctl(linux.Prctl.SET_NO_NEW_PRIVS, 1)
seccomp.install(seccomp.compile_filter(absent, otherwise=seccomp.ALLOW))
os.execv(sys.executable, [sys.executable, "-m", "kerneljudge", *sys.argv[1:]])
"""


@pytest.fixture(scope="module")
def unconfined():
    with trusting_code():
        forks = ForkServer()
    with forks:
        yield forks


def judge_on_old_kernel(*options):
    solution = ROOT / "problems/vector-add/solutions/accepted/loop.cpp"
    command = [sys.executable, "-c", OLD_KERNEL, "judge", "vector-add", solution, "--device=cpu", "--json", *options]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def test_the_refusal_names_the_flag_and_with_it_a_result_is_timed_and_marked():
    needs.program("g++")
    refused = judge_on_old_kernel()
    assert (refused["verdict"], refused["flags"]) == ("judge_error", [])
    assert "Landlock" in refused["message"] and "--trusted" in refused["message"]
    result = judge_on_old_kernel("--trusted")
    assert result["verdict"] == "accepted", result
    assert "unconfined" in result["flags"] and result["speedup"] > 0


def test_trust_ends_with_its_block(unconfined):
    assert not unconfined.layers.confines
    assert Layers.available().confines


def test_the_limits_still_hold(unconfined):
    with start(unconfined, "held = b'!' * 100 * MB; time.sleep(30)", memory_bytes=64 << 20) as confined:
        assert confined.wait().exceeded is Limit.MEMORY
    with start(unconfined, "time.sleep(30)", seconds=0.1) as confined:
        assert confined.wait() == Ending(signal=9, exceeded=Limit.TIME)


def test_a_process_that_left_the_group_is_paused_and_ended_too(unconfined):
    source = "print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid); time.sleep(600)"
    with start(unconfined, source) as confined:
        eventually(lambda: confined.output().endswith("\n"))
        stray = psutil.Process(int(confined.output()))
        confined.pause()
        assert stray.status() == psutil.STATUS_STOPPED
    assert not is_alive(stray)
