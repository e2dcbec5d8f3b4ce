"""Proposals, teams and the other kind of board are no way round a limit."""

from random import Random

import pytest

from kerneljudge.contest import contributions, problem_storage, queue
from kerneljudge.contest.queue import JobKind
from kerneljudge.contest.submissions import intake, quotas
from kerneljudge.judge.files import pack_zip
from tests.contest.world import GPU, REFERENCE, accepted


def test_waiting_cpu_jobs_hold_nothing_of_the_gpu_quota(world):
    world.configure(quota_seconds=58)
    ada = world.user("ada")
    for _ in range(12):
        ada.submit(board="cpu")
    ada.submit(board="cpu", expect=429)
    assert ada.get("/me/quota", board=GPU)["reserved_seconds"] == 0
    ada.submit(board=GPU)
    assert [ada.get("/me/quota", board=board)["waiting_jobs"] for board in ("cpu", GPU)] == [12, 1]


def test_a_proposal_gets_what_is_left_of_the_quota_and_is_charged(world):
    world.configure(quota_seconds=30)
    ada = world.user("ada")
    world.judge(ada.submit(), accepted(10, device_seconds=12.0))
    solution = ada.propose("mine")["solution"]["id"]
    world.judge(solution, accepted(10, device_seconds=8.0))
    (check,) = world.open_jobs(JobKind.CHECK)
    with world.site.writing() as db:
        assert queue.seconds_allowed(db, check) == 10
        db.get_one(queue.Job, check.id).device_seconds = 9
    world.check()
    assert ada.get("/me/quota", board=GPU)["used_seconds"] >= 29


def test_a_ban_ends_the_check_of_a_proposal(world):
    address = f"/contributions/{world.user('ada').propose('mine')['id']}"
    world.organizer.put("/users/ada/ban", reason="Holds the runner")
    assert world.open_jobs(JobKind.CHECK) == world.open_jobs(JobKind.JUDGE) == []
    assert world.organizer.get(address)["state"] != "checking"


def test_a_proposals_problem_counts_towards_the_hourly_storage(world):
    world.configure(max_stored_bytes_per_hour=6 * quotas.ROW_BYTES)
    ada, noise = world.user("ada"), REFERENCE + b"# " + Random(0).randbytes(40_000).hex().encode()
    ada.propose("first", noise)
    assert "last hour" in ada.propose("second", noise + b"0", expect=429)["detail"]


def test_a_new_team_is_no_new_allowance_of_checks_and_the_refusal_comes_before_parsing(one_world, monkeypatch):
    monkeypatch.setattr(contributions, "CHECKS_PER_WINDOW", 2)
    ada = one_world.user("ada")
    ada.propose("first")
    ada.post("/teams", name="red")
    ada.propose("second")
    ada.delete("/users/ada/team")
    ada.post("/teams", name="blue")
    monkeypatch.setattr(problem_storage, "read_upload", pytest.fail)
    ada.propose("third", expect=429)


def test_zips_that_are_refused_have_a_limit_before_unpacking(one_world, monkeypatch):
    monkeypatch.setattr(quotas, "REFUSED_ZIPS_PER_WINDOW", 2)
    ada = one_world.user("ada")
    for _ in range(3):
        ada.submit(source=pack_zip({"solution.py": b"pass"}), name="good.zip")
    for _ in range(2):
        ada.submit(source=b"PK", name="bad.zip", expect=422)
    monkeypatch.setattr(intake, "_unpack", pytest.fail)
    ada.submit(source=b"PK", name="bad.zip", expect=429)


@pytest.mark.parametrize(
    ("names", "board"),
    [
        (["solution.cpp", "util.h"], "cpu"),
        (["work/solution.cpp", "work/more.cpp"], "cpu"),
        (["solution.cpp", "kernel.cu"], GPU),
        (["solution.py", "binding.cpp"], GPU),
    ],
)
def test_the_default_board_of_a_zip_goes_by_what_is_in_it(one_world, names, board):
    ada = one_world.user("ada")
    entry = b"class ModelNew: ..." if names[0].endswith(".py") else b'extern "C" void solve(float* x) {}'
    number = ada.submit(source=pack_zip(dict.fromkeys(names, b"// more") | {names[0]: entry}), name="sent.zip")
    assert ada.get(f"/submissions/{number}")["board"] == board
