import json

import pytest

from kerneljudge.api.body_limit import MAX_FORM_ESCAPES, MAX_JSON_VALUES
from kerneljudge.contest import problem_storage
from kerneljudge.contest.budget import LimitedProcess
from kerneljudge.contest.contests.planning import DESCRIPTION_LETTERS
from kerneljudge.judge.files import pack_zip
from tests.contest.world import REFERENCE

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize("escape", [b"%", b"\xff"])
def test_a_form_of_escapes_is_refused_before_it_is_decoded(one_world, escape):
    body = b"board=" + escape * (MAX_FORM_ESCAPES + 1)
    assert "too much text" in one_world.anonymous.call("POST", "/batches", 413, content=body, headers=FORM)["detail"]


def test_the_longest_chinese_text_fits_in_a_form(one_world):
    one_world.anonymous.call("POST", "/batches", 401, data={"board": "赛" * DESCRIPTION_LETTERS})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_json_of_too_many_values_is_refused(one_world, encoding):
    body = json.dumps({"title": '"∀', "problems": [{}] * (MAX_JSON_VALUES + 1)}, ensure_ascii=False).encode(encoding)
    assert "too many values" in one_world.admin.call("POST", "/contests", 413, content=body, headers=JSON)["detail"]


def test_commas_in_a_string_are_no_values(one_world):
    description = '",' * 2 * MAX_JSON_VALUES
    assert one_world.organizer.create_contest(description=description)["description"] == description


def test_a_problem_that_no_other_limit_stops_is_stopped_by_the_budget(one_world, monkeypatch):
    monkeypatch.setattr(problem_storage, "_process", LimitedProcess(seconds=5, memory_bytes=64 << 20))
    heavy = pack_zip({"reference.py": REFERENCE, "table.bin": bytes(60 << 20)})
    assert "5 s and 64 MiB" in one_world.organizer.upload("heavy", heavy, name="heavy.zip", expect=422)["detail"]
    one_world.user("bob").propose("light")
