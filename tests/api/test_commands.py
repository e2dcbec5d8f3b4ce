"""`user`, `login`, `submit` and `leaderboard` against a real HTTP server."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from kerneljudge.cli import submit
from kerneljudge.contest.queue import JobKind
from tests.contest.world import WRONG, accepted
from tests.services import free_port, kerneljudge, wait_for


def test_user_add_ends_with_a_token_and_refuses_a_twin(tmp_path):
    added = kerneljudge("user", "add", "张伟", "--role", "admin", "--data", tmp_path)
    assert added.stdout.splitlines()[-1].startswith("kj_")
    twin = kerneljudge("user", "add", "张伟", "--data", tmp_path, check=False)
    assert (twin.returncode, "is taken" in twin.stderr) == (2, True)
    assert ["There was no judge in" in each.stderr for each in (added, twin)] == [True, False]


@pytest.mark.parametrize(
    ("result", "status", "word"), [(accepted(20, log="a\u2028b"), 0, "5.00×"), (WRONG, 1, "Wrong answer")]
)
def test_submit_follows_to_the_verdict(one_world, url, run, result, status, word):
    def work():
        one_world.finish(wait_for(lambda: one_world.open_jobs(JobKind.JUDGE), "a job")[0].id, result)

    assert "as ada" in run("login", f"{url}/", "--token", "-", input=f"{one_world.user('ada').token}\r\n").stdout
    with ThreadPoolExecutor() as pool:
        pool.submit(work)
        done = run("submit", "tanh", "solution.py")
    assert (done.exit_code, word in done.stdout) == (status, True)
    assert f"{url}/submissions/" in done.stderr


def test_submit_says_that_a_late_one_is_practice(one_world, url, run):
    one_world.organizer.create_contest()
    one_world.organizer.post("/contests/cup/end")
    run("login", url, "--token", "-", input=one_world.user("ada").token)
    done = run("submit", "tanh", "solution.py", "--no-wait")
    assert (done.exit_code, "It is practice" in done.stderr) == (0, True)


def test_what_goes_wrong_is_said_in_a_sentence(one_world, url, run, monkeypatch):
    def refusal(*arguments):
        done = run(*arguments)
        return done.exit_code, done.stderr.strip().removeprefix("Error: ")

    assert refusal("submit", "tanh", "solution.py", "--server", url)[1].endswith("Run `kerneljudge login`.")
    assert refusal("login", url, "--token", "kj_wrong")[1].startswith("This token is wrong")
    assert "starts with http" in refusal("login", "judge.test", "--token", "kj_wrong")[1]
    run("login", url, "--token", one_world.user("ada").token)
    assert refusal("submit", "absent", "solution.py") == (2, "There is no such problem.")
    assert "Cannot read" in refusal("submit", "tanh", "absent.py")[1]

    monkeypatch.setattr(submit, "PAUSES_TO_SEND", (0,))
    elsewhere = f"http://127.0.0.1:{free_port()}"
    assert "not signed in" in refusal("submit", "tanh", "solution.py", "--server", elsewhere)[1]
    done = run("submit", "tanh", "solution.py", "--server", elsewhere, env={"KERNELJUDGE_TOKEN": "kj_any"})
    assert (done.exit_code, "Cannot reach" in done.stderr) == (3, True)


def test_arguments_may_be_pasted_completed_or_swapped(one_world, url, run):
    assert "as ada" in run("login", url, input=f"{one_world.user('ada').token}\n").stdout
    for typed in ("./tanh/", f"{url}/problems/tanh/leaderboard?board=cpu"):
        assert run("submit", typed, "solution.py", "--no-wait").exit_code == 0
        assert run("leaderboard", typed).exit_code == 0
    for command in ("submit", "judge"):
        assert f"kerneljudge {command} . solution.py" in run(command, "solution.py", ".").stderr


def test_leaderboard_marks_ties_and_adds_ones_own_row(one_world, url, run):
    one_world.organizer.create_contest()
    people = one_world.users("张伟", "bob", "cat", "dan")
    for person, time in zip(people, (20, 20.1, 40, 50), strict=True):
        person.register()
        one_world.solve(person, time)
    run("login", url, "--token", people[-1].token)

    rows = [line.split()[:3] for line in run("leaderboard", "tanh", "--top", "2").stdout.splitlines()]
    assert rows[2:5] == [["=1", "张伟", "5.00×"], ["=1", "bob", "4.98×"], ["4", "dan", "2.00×"]]
    assert run("leaderboard", "--contest", "cup").stdout.splitlines()[-1].split() == ["4", "dan", "52", "1"]
    assert json.loads(run("leaderboard", "tanh", "--json").stdout) == people[-1].get(
        "/problems/tanh/leaderboard", per_page=20
    )


def test_the_list_of_commands_waits_for_neither_the_routes_nor_torch():
    done = kerneljudge("--help", settings={"PYTHONPROFILEIMPORTTIME": 1})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "serve" in done.stdout and "click" in imported
    assert not imported & {"kerneljudge.api.app", "kerneljudge.web.app", "torch"}
