"""What every deployment must do. The tests of Compose and of the chart both inherit it."""

import importlib
import re
import subprocess
from pathlib import Path

import pytest

from tests.deploy.live.deployments import WORKER_MEMORY_MIB
from tests.deploy.live.hosts import eventually, packed
from tests.deploy.live.sources import ROOT
from tests.services import Process
from tests.worker.sources import PROBLEM, solution

SOLUTION = ROOT / "problems/vector-add/solutions/accepted/loop.cpp"
HOG = "held = [b'!' * (64 << 20) for _ in range(200)]"
# All are pure Python, so they also work under the image's own version of it.
_PYTEST = ("pytest", "_pytest", "pytest_timeout", "pluggy", "iniconfig", "packaging", "py")
SANDBOX_TOPICS = ("escapes", "limits", "pause", "lifetime", "honest_work")


def reaches(api, number, state):
    def look():
        submission = api.submission(number)
        assert submission["state"] in (state, "queued", "building", "running"), submission
        return submission["state"] == state and submission

    return eventually(look, f"submission {number} to be {state}")


def result_of(api, number):
    return reaches(api, number, "finished")["result"]


def ranked(api):
    """Takes a C++ submission through to the leaderboard."""
    number = api.submit(PROBLEM, SOLUTION)
    result = result_of(api, number)
    assert result["verdict"] == "accepted", result
    assert [entry["user"] for entry in leaderboard(api)] == ["admin"]
    return number


def leaderboard(api):
    return api.get(f"/problems/{PROBLEM}/leaderboard").json()["entries"]


def sandbox_tests(*arguments):
    """A script for a container of the worker image, and what it reads: the tests, and pytest, which the image lacks."""
    modules = (Path(importlib.import_module(name).__file__) for name in _PYTEST)
    files = {path.name: path for path in (each.parent if each.stem == "__init__" else each for each in modules)}
    files |= {name: ROOT / name for name in ("tests/sandbox", "tests/needs.py")}
    pytest = "python -m pytest -p pytest_timeout --import-mode=importlib -q -ra"
    return f'cd "$(mktemp --directory)" && tar --extract && {pytest} {" ".join(arguments)}', packed(files)


def passed(output):
    print(output)
    return int(re.search(r"(\d+) passed", output)[1])


def memory_limit_mib(deployment, source):
    with deployment.admin() as api:
        result = result_of(api, api.submit(PROBLEM, source, mode="test"))
    assert result["verdict"] == "memory_limit", result
    assert deployment.restarts("runner-cpu") == deployment.restarts("builder") == 0
    print(result["message"])
    return int(re.search(r"(\d+) MiB", result["message"])[1])


class EveryDeployment:
    def test_a_cpp_submission_reaches_the_leaderboard(self, deployment):
        with deployment.admin() as api:
            ranked(api)

    @pytest.mark.parametrize("source", [solution(HOG), solution(top=HOG)], ids=["when called", "when imported"])
    def test_more_memory_than_the_container_has_is_the_submissions_fault(self, deployment, source):
        assert memory_limit_mib(deployment, source) <= WORKER_MEMORY_MIB // 2

    def test_a_crowded_container_ends_the_submission_before_its_own_limit(self, deployment):
        ballast = f"held = b'!' * ({WORKER_MEMORY_MIB * 3 // 8} << 20); print('full', flush=True); input()"
        command = deployment.host.shell(deployment.inside("runner-cpu", f'python -c "{ballast}"'))
        with Process(command, stdin=subprocess.PIPE) as neighbour:
            eventually(lambda: "full" in neighbour.output(), "the ballast")
            limit = memory_limit_mib(deployment, solution(HOG))
            neighbour.popen.communicate(b"\n")
        assert limit < WORKER_MEMORY_MIB // 2

    def test_the_sandbox_holds_in_the_runners_container(self, deployment):
        files = (f"tests/sandbox/test_{topic}.py" for topic in SANDBOX_TOPICS)
        # The container grants no namespaces, so the tests that leave them out would only repeat the others.
        assert passed(deployment.execute("runner-cpu", *sandbox_tests("-k 'not namespaces'", *files))) > 50
