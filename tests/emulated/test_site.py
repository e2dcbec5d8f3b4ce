import json

import pytest

from kerneljudge.contest import queue
from kerneljudge.judge.device import find_device
from kerneljudge.judge.result import Flag, Result, Verdict
from kerneljudge.judge.text import say
from tests.contest.world import GPU, one_world, sqlite_site
from tests.services import Server, kerneljudge

__all__ = ["one_world", "sqlite_site"]

ADDITION = """
__global__ void add(const float* a, const float* b, float* c, int64_t n) {
  const int64_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) c[i] = a[i] + b[i];
}
void solve(const float* a, const float* b, float* c, int64_t n) { add<<<(n + 255) / 256, 256>>>(a, b, c, n); }
"""
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def emulated(verdict):
    return Result.of(verdict, say("Emulated."), device_seconds=50.0, flags=(Flag.EMULATED,))


@pytest.fixture
def world(one_world):
    with one_world.site.writing() as db:
        queue.register_board(db, "emulated", find_device("emulated"))
    return one_world


def test_an_emulated_test_costs_no_gpu_quota_and_a_gpu_stays_the_default(world):
    world.configure(quota_seconds=30)
    ada = world.user("ada")
    assert ada.get("/problems/tanh")["boards"] == [GPU, "cpu", "emulated"]
    world.judge(ada.submit(board="emulated", mode="test"), emulated(Verdict.ACCEPTED))
    assert [ada.get("/me/quota", board=board)["used_seconds"] for board in (GPU, "emulated")] == [0, 50]
    ada.submit(board="emulated", mode="test", expect=429)
    assert ada.get(f"/submissions/{ada.submit(source=ADDITION, name='add.cu', mode='test')}")["board"] == GPU


def test_the_emulator_ranks_nothing_but_serves_every_contest(world):
    ada = world.user("ada")
    assert "cannot rank" in ada.submit(board="emulated", expect=422)
    assert "emulated" not in ada.get("/problems/tanh/leaderboard")["boards"]
    assert "contest's board" in world.organizer.create_contest(boards=["emulated"], expect=422)["detail"]
    world.organizer.create_contest(boards=[GPU])
    ada.register()
    ada.submit(board="emulated", mode="test")


def test_what_the_emulator_lacks_is_not_tried_again(world):
    ada = world.user("ada")
    world.judge(number := ada.submit(board="emulated", mode="test"), emulated(Verdict.JUDGE_ERROR))
    assert ada.get(f"/submissions/{number}")["state"] == "finished"


def test_with_no_gpu_a_new_site_tests_cuda_on_the_emulator(tmp_path):
    with Server(tmp_path, settings=NO_GPU) as server:
        ada = server.user("ada")
        number = ada.submit("vector-add", ADDITION, name="add.cu", mode="test")
        result = ada.result(number)
        assert (result["verdict"], result["flags"], result["speedup"]) == ("accepted", ["emulated"], None), result


def test_with_no_gpu_the_command_takes_the_emulator_and_says_so(tmp_path):
    (tmp_path / "add.cu").write_text(ADDITION.replace("i < n", "i <= n"))
    ended = kerneljudge("judge", "vector-add", tmp_path / "add.cu", "--json", settings=NO_GPU, check=False)
    result = json.loads(ended.stdout)
    assert (ended.returncode, result["verdict"], result["flags"]) == (1, "runtime_error", ["emulated"])
    assert result["diagnostics"][0]["line"] == 4
