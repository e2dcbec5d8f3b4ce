"""`problem get`, `problem upload`, `contest` and `result` against a real HTTP server."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from kerneljudge.cli import contest, problem_transfer
from kerneljudge.contest.queue import JobKind
from kerneljudge.judge.files import write_folder
from kerneljudge.judge.problem import load_problem
from tests.contest.world import REFERENCE, WRONG, accepted, in_minutes

LARGER = REFERENCE.replace(b"4096", b"8192")


class Clock:
    """Stands where a command waits, so that the test plays the worker at just that moment."""

    def __init__(self, work):
        self.sleep = lambda _seconds: work()


@pytest.fixture
def by(url, run):
    return lambda caller, *arguments: run(
        *arguments, env={"KERNELJUDGE_SERVER": url, "KERNELJUDGE_TOKEN": caller.token}
    )


@pytest.fixture
def upload(one_world, by, monkeypatch):
    def uploaded(*arguments, sound=True):
        monkeypatch.setattr(problem_transfer, "time", Clock(lambda: one_world.check(sound)))
        return by(one_world.organizer, "problem", "upload", *arguments)

    return uploaded


def test_problems_are_uploaded_together_and_stay_hidden_unless_published(one_world, by, upload):
    for name in ("激活", "softmax"):
        write_folder(Path(name), {"reference.py": REFERENCE})
    done = upload("激活", "softmax")
    assert (done.exit_code, done.stdout.count("organizers only"), "2 of 2" in done.stdout) == (0, 2, True)
    assert one_world.organizer.get("/problems/softmax")["reference"] == REFERENCE.decode()
    assert "everyone" in upload("激活", "--publish").stdout
    assert len(one_world.organizer.get("/problems/激活/versions")) == 1
    listed = by(one_world.user("ada"), "problem", "list", "--remote").stdout
    assert [line.split()[0] for line in listed.splitlines()[1:]] == ["tanh", "激活"]


def test_a_taken_slug_needs_update_which_tells_of_the_results_that_leave(one_world, upload):
    one_world.solve(one_world.user("ada"), 10)
    write_folder(Path(), {"tanh.py": LARGER, "other.py": LARGER})
    refused = upload("other.py", "tanh.py")
    assert (refused.exit_code, "--update" in refused.stderr, one_world.open_jobs(JobKind.CHECK)) == (2, True, [])
    unsound = upload("tanh.py", "--update", sound=False)
    assert (unsound.exit_code, "Zeros pass" in unsound.stdout) == (1, True)
    assert one_world.anonymous.ranks() == [(1, "ada")]
    assert "on no leaderboard now: 1" in upload("tanh.py", "--update").stdout
    assert one_world.anonymous.get("/problems/tanh")["version"] == 3


def test_get_writes_a_problem_and_leaves_ones_work_alone(one_world, by):
    ada = one_world.user("ada")
    assert by(ada, "problem", "get", "tanh").exit_code == 0
    assert load_problem("./tanh").reference_source == REFERENCE.decode()
    Path("tanh/starters/solution.cu").write_text("// mine")
    assert "left alone: starters/solution.cu\n" in by(ada, "problem", "get", "tanh").stdout
    assert Path("tanh/starters/solution.cu").read_text() == "// mine"
    by(ada, "problem", "get", "softmax", "--library", "--to", "mine")
    assert "void solve(" in Path("mine/starters/solution.cpp").read_text()


def test_a_contest_from_its_plan_to_its_export(one_world, by, monkeypatch):
    host, ada = one_world.organizer, one_world.user("张伟")
    by(host, "contest", "create", "cup", "tanh", "--title", "[b]春季赛", "--hours", "2", "--freeze-minutes", "30")
    times = {key: datetime.fromisoformat(value) for key, value in ada.get("/contests/cup").items() if "_at" in key}
    assert [times["ends_at"] - times[key] for key in ("starts_at", "freezes_at")] == [
        timedelta(hours=2),
        timedelta(minutes=30),
    ]
    host.post("/contests/cup/announcements", text="Lunch is at noon.")
    assert "[b]春季赛" in by(ada, "contest", "list").stdout
    assert all(word in by(ada, "contest", "show", "cup").stdout for word in ("tanh", "Lunch", "contest register cup"))

    assert "Run `kerneljudge contest register cup`." in by(ada, "submit", "tanh", "solution.py").stderr
    by(ada, "contest", "register", "cup")
    sent = int(by(ada, "submit", "tanh/", "solution.py", "--no-wait").stdout.split()[-1])
    one_world.judge(sent, accepted(50))
    one_world.judge(ada.submit(), WRONG)
    assert json.loads(by(ada, "result", str(sent), "--json").stdout)["speedup"] == 2
    assert by(ada, "result").exit_code == 1

    assert "has not ended" in by(host, "contest", "export", "cup", "--final").stderr
    assert "not final" in by(host, "contest", "export", "cup").stdout
    assert by(ada, "contest", "end", "cup", "--yes").exit_code == 2
    by(host, "contest", "end", "cup", "--yes")

    def measure_again():
        one_world.settle()
        one_world.run_again(JobKind.REMEASURE, {sent: accepted(25)})
        one_world.settle()

    monkeypatch.setattr(contest, "time", Clock(measure_again))
    assert "final standings" in by(host, "contest", "export", "cup", "--final").stdout
    assert "1,张伟,100.0" in Path("cup.csv").read_text("utf-8-sig")
    by(ada, "contest", "export", "cup", "--to", "cup.json")
    assert json.loads(Path("cup.json").read_bytes())["entries"][0]["cells"][0]["remeasured"]


def test_a_contestant_does_not_wait_for_frozen_standings(one_world, by):
    ada = one_world.user("ada")
    one_world.organizer.create_contest(freezes_at=in_minutes(-30), ends_at=in_minutes(-1))
    one_world.settle()
    assert "frozen" in by(ada, "contest", "export", "cup", "--final").stderr
    by(one_world.organizer, "contest", "unfreeze", "cup")
    assert by(ada, "contest", "export", "cup", "--final").exit_code == 0


def test_the_usual_mistakes_are_answered_with_what_was_meant(one_world, url, run, by):
    host = one_world.organizer
    host.create_contest()
    assert f"Signed in to {url} as" in run("login", f"{url}/contests/cup?page=1", "--token", host.token).stdout
    for arguments, advice in {
        "submit solution.py tanh": "kerneljudge submit tanh solution.py",
        "submit Tanh solution.py": "Did you mean tanh?",
        "problem get tahn": "Did you mean tanh?",
        "leaderboard cup": "cup is a contest",
        "result": "submitted nothing",
        "contest create next tanh --start tomorrow": "no time like 2030",
        "contest create next tanh --hours nan": "do not give a time",
        "contest export cup --to cup.xlsx": ".csv or a .json",
    }.items():
        done = by(host, *arguments.split())
        assert (done.exit_code, advice in done.stderr) == (2, True), done.stderr
