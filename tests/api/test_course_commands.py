"""`course` and `rejudge` against a real HTTP server."""

import json
from pathlib import Path

import openpyxl

from kerneljudge.cli import rejudge
from kerneljudge.contest.queue import JobKind
from kerneljudge.judge.files import unpack_zip
from tests.api.test_contest_commands import Clock, by
from tests.contest.world import WRONG, in_minutes

__all__ = ["by"]


def test_a_term_from_its_bands_to_next_terms_copy(one_world, by, monkeypatch):
    world, teacher, ada = one_world, one_world.organizer, one_world.user("ada")
    world.add_problem("relu")
    teacher.create_contest(problems=("tanh", "relu"))
    ada.register()
    bands = [word for band in ("accepted=50", "２×＝７０％", "0.025 ms=90", "7%=100") for word in ("--band", band)]
    assert "accepted=50 2x=70 25us=90 7%=100" in by(teacher, "course", "set", "cup", *bands).stdout
    terms = ("--late-days", "1", "--late-penalty", "10", "--cap", "5", "--choose-final")
    assert by(teacher, "course", "set", "cup", "tanh", "--due", in_minutes(-5), *terms).exit_code == 0
    tanh, relu = teacher.get("/contests/cup")["problems"]
    assert (bool(tanh["due_at"]), relu["due_at"], relu["bands"][3]["threshold"]) == (True, None, 0.07)
    for wrong, advice in {"--band=2=80": "no band like", "--due=2030-05-01": "T23:59", "softmax": "not in cup"}.items():
        done = by(teacher, "course", "set", "cup", wrong)
        assert (done.exit_code, advice in done.stderr) == (2, True)
    assert by(ada, "course", "set", "cup", "--cap", "0").exit_code == 2

    sent = by(ada, "submit", "tanh", "solution.py", "--no-wait")
    assert "10% off" in sent.stderr and "left: 4" in sent.stderr
    fast, slow = world.solve(ada, 20), world.solve(ada, 40)
    assert "81 / 100" in by(ada, "course", "grades", "cup").stdout
    assert "ada" in by(teacher, "course", "extend", "cup", "ada", "--until", in_minutes(5)).stdout
    by(ada, "course", "choose", str(slow))
    assert json.loads(by(ada, "course", "grades", "cup", "--json").stdout)["own"]["total"] == 70
    by(ada, "course", "choose", str(slow), "--undo")
    by(teacher, "course", "grades", "cup", "--to", "成绩.xlsx")
    assert list(openpyxl.load_workbook("成绩.xlsx").active.values)[1][2:7] == ("ada", None, 90, 90, 0)
    by(teacher, "course", "sources", "cup", "--problem", "tanh")
    assert unpack_zip(Path("cup-tanh-sources.zip").read_bytes()).keys() == {"index.csv", f"tanh/ada_{fast}.py"}

    monkeypatch.setattr(rejudge, "time", Clock(lambda: world.run_again(JobKind.REJUDGE, {fast: WRONG, slow: WRONG})))
    shown = by(teacher, "rejudge", "start", "--reason", "A wrong case").stdout
    assert "Changed verdicts: 2" in shown
    by(teacher, "rejudge", "apply", shown.split()[-1])
    assert by(teacher, "course", "grades", "cup").stdout.splitlines()[1].split() == ["ada", "0", "–", "–"]
    teacher.post("/contests/cup/end")
    assert "have ended" in by(teacher, "rejudge", "start", "--reason", "Again").stderr
    assert "25us=90" in by(teacher, "course", "copy", "cup", "fall", "--start", in_minutes(900)).stdout
