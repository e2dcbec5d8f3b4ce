from dataclasses import replace

import pytest

from kerneljudge.contest.problems.library import load_library
from kerneljudge.contest.queue import JobKind
from kerneljudge.contest.tables.problems import ProblemVersion
from kerneljudge.judge.files import pack_zip
from kerneljudge.judge.problem import library, load_problem
from kerneljudge.judge.result import CaseResult, Verdict
from tests.contest.world import GPU, JUDGE_ERROR, REFERENCE, WRONG, accepted

LARGER = REFERENCE.replace(b"4096", b"8192")
FOLDER = {
    "reference.py": REFERENCE,
    "problem.toml": 'title = { en = "Hyperbolic tangent", zh = "双曲正切" }\ntags = ["elementwise"]\n'.encode(),
    "statement.en.md": b"Compute it.",
}


def test_a_problem_is_published_when_its_check_passes(world):
    version = world.organizer.upload("new", publish=True)
    assert (version["state"], version["check"]["state"]) == ("checking", "queued")
    world.anonymous.get("/problems/new", 404)
    world.organizer.submit("new", expect=409)
    world.check()
    assert world.anonymous.get("/problems/new")["reference"] == REFERENCE.decode()
    world.organizer.call("PATCH", "/problems/new", json={"published": False})
    world.anonymous.get("/problems/new", 404)


def test_a_version_that_fails_its_check_changes_nothing(world):
    world.organizer.upload("tanh", LARGER, publish=True)
    world.check(sound=False)
    world.organizer.upload("tanh", LARGER, publish=True)
    world.finish(world.open_jobs(JobKind.CHECK)[0].id, JUDGE_ERROR)

    unfinished, refused, first = world.organizer.get("/problems/tanh/versions")
    assert (refused["state"], refused["report"]["refusals"][0]["reason"]) == ("refused", "zeros_pass")
    assert "could not be finished" in unfinished["check_failure"]["text"]
    assert first["current"]
    world.organizer.post("/problems/tanh/versions/2/use", 409)


def test_results_carry_the_compiled_baseline_of_their_version_and_board(world):
    ada = world.user("ada")
    timed = CaseResult(name="main", verdict=Verdict.ACCEPTED, time_us=10.0)
    cases = (timed, replace(timed, name="secret", hidden=True), replace(timed, name="odd", time_us=None))

    def shown(submission):
        world.judge(submission, replace(accepted(10), cases=cases))
        return [case["compiled_reference_time_us"] for case in ada.get(f"/submissions/{submission}")["result"]["cases"]]

    for_the_old_version = ada.submit(board=GPU)
    world.organizer.upload("tanh", LARGER, publish=True, board=GPU)
    world.check(compiled_reference_us={"main": 7.0, "secret": 8.0})

    assert shown(for_the_old_version) == [None, None, None]
    assert shown(ada.submit(board=GPU)) == [7.0, 8.0, None]
    assert shown(ada.submit(board="cpu")) == [None, None, None]


def test_an_unreadable_upload_is_refused_at_once(one_world):
    assert "get_inputs" in one_world.organizer.upload("new", b"class Model: pass", expect=422)["detail"]
    assert "zip" in one_world.organizer.upload("new", b"PK", name="a.zip", expect=422)["detail"]
    assert "UTF-8" in one_world.organizer.upload("new", "# 注释\n".encode("gbk") + REFERENCE, expect=422)["detail"]
    assert "slug" in one_world.organizer.upload("a b", expect=422)["detail"]
    assert [problem["slug"] for problem in one_world.organizer.get("/problems")] == ["tanh"]


def test_results_stay_for_a_new_statement_but_not_for_a_new_task(world):
    ada = world.user("ada")
    world.solve(ada, 10)
    assert world.organizer.upload("tanh", pack_zip(FOLDER), name="tanh.zip", publish=True)["keeps_results"]
    world.check()
    assert (ada.get("/problems/tanh")["statements"], ada.ranks()) == ({"en": "Compute it."}, [(1, "ada")])

    in_flight = ada.submit()
    assert not world.organizer.upload("tanh", LARGER)["keeps_results"]
    world.check()
    assert ada.ranks() == [(1, "ada")]
    world.organizer.post("/problems/tanh/versions/3/use")
    world.judge(in_flight, accepted(5))
    assert ada.ranks() == []
    world.organizer.post("/problems/tanh/versions/2/use")
    assert ada.get("/problems/tanh/leaderboard")["own"]["submission_id"] == in_flight


@pytest.mark.parametrize(
    ("manifest", "kept"),
    [
        ("[limits]\nseconds = 60", True),
        ('[work]\nbytes = "8 * size"', True),
        ('precision = "fp16"', False),
        ("tolerance = 0.01", False),
        ("matching = 0.99", False),
        ('[[cases]]\nname = "default"\nallclose = { atol = 0.1 }', False),
        ("backward = true", False),
        ("training = true", False),
        ('scratch = ["x"]', False),
        ("[rules]\nown_kernel = true", False),
        ('[[cases]]\nname = "default"\nsizes = { size = 64 }', False),
    ],
)
def test_which_changes_keep_the_results(one_world, manifest, kept):
    with one_world.site.writing() as db:
        db.query(ProblemVersion).update({"task": "as an earlier release digested it"})
    archive = pack_zip({"reference.py": REFERENCE, "problem.toml": manifest.encode()})
    assert one_world.organizer.upload("tanh", archive, name="tanh.zip")["keeps_results"] is kept


def test_new_starter_code_keeps_the_results(one_world):
    files = {"reference.py": REFERENCE, "problem.toml": b'function = "custom_kernel"', "starters/a.py": b"# Old."}
    one_world.add_problem("own", files)
    archive = pack_zip(files | {"starters/a.py": b"# New."})
    assert one_world.organizer.upload("own", archive, name="own.zip")["keeps_results"]


def test_an_upgrade_of_the_library_empties_no_leaderboard(world):
    world.add_problem("tanh", {"reference.py": LARGER})
    assert world.anonymous.get("/problems/tanh")["version"] == 2
    world.solve(world.user("ada"), 10)
    world.add_problem("tanh", {"reference.py": LARGER.replace(b"8192", b"16")})
    assert (world.anonymous.get("/problems/tanh")["version"], world.anonymous.ranks()) == (2, [(1, "ada")])


def test_a_new_case_in_the_library_waits_for_an_organizer_where_there_are_results(one_world):
    for slug in ("softmax", "layernorm"):
        files = dict(load_problem(slug).files)
        tables = files["problem.toml"].split(b"\n\n")
        files["problem.toml"] = b"\n\n".join(table for table in tables if b'"awkward"' not in table)
        one_world.add_problem(slug, files)
    one_world.solve(one_world.user("ada"), 10, "softmax")

    load_library(one_world.site)

    def versions(slug):
        return [(each["number"], each["current"]) for each in one_world.organizer.get(f"/problems/{slug}/versions")]

    assert (versions("softmax"), versions("layernorm")) == ([(2, False), (1, True)], [(2, True), (1, False)])
    assert [entry["user"] for entry in one_world.anonymous.get("/problems/softmax/leaderboard")["entries"]] == ["ada"]


def test_the_library_is_loaded_once(one_world):
    load_library(one_world.site)
    load_library(one_world.site)
    slugs = {problem["slug"] for problem in one_world.anonymous.get("/problems")}
    assert slugs == {"tanh", *(problem.slug for problem in library())}
    assert len(one_world.organizer.get("/problems/groupnorm/versions")) == 1
    assert any("ModelNew" in code for code in one_world.anonymous.get("/problems/groupnorm/starters").values())


def test_search_tags_and_marks(world):
    world.add_problem("folder", FOLDER)
    world.add_problem("untouched")
    ada = world.user("ada")
    world.solve(ada, 10, "folder")
    world.judge(ada.submit(), WRONG)

    listed = [(problem["slug"], problem["mark"], problem["solvers"]) for problem in ada.get("/problems")]
    assert listed == [("folder", "solved", 1), ("tanh", "tried", 0), ("untouched", None, 0)]
    for query in ({"search": "正切"}, {"search": "TANGENT hyper"}, {"tag": "elementwise"}):
        assert [problem["slug"] for problem in ada.get("/problems", **query)] == ["folder"]
    assert ada.get("/tags") == {"elementwise": 1}


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ({"reference.py": "# 注释\n".encode() + REFERENCE.replace(b"    ", b"\t").replace(b" * ", b"*")}, True),
        ({"figure.png": b"a picture"}, True),
        ({"reference.py": REFERENCE.replace(b"* 3", b"* 4")}, False),
        ({"reference.py": REFERENCE + b"size = 1\n"}, False),
        ({"reference.py": REFERENCE + b"    size = 1\n"}, False),
    ],
)
def test_comments_layout_and_pictures_are_no_new_task(one_world, files, kept):
    archive = pack_zip({"reference.py": REFERENCE} | files)
    assert one_world.organizer.upload("tanh", archive, name="a.zip")["keeps_results"] is kept


def test_an_organizer_is_told_of_results_that_need_a_rejudge_until_it_is_applied(world):
    ada, organizer = world.user("ada"), world.organizer
    sent = [world.solve(ada, 10), world.judge(ada.submit(), WRONG)]
    world.judge(ada.submit(mode="test"), WRONG)
    organizer.create_contest()
    assert organizer.get("/problems/tanh")["outdated"] is None
    organizer.upload("tanh", LARGER, publish=True)
    world.check()
    assert organizer.get("/problems/tanh")["outdated"] == {"submissions": 2, "rejudge": None}
    assert ada.get("/problems/tanh")["outdated"] is ada.get("/contests/cup")["problems"][0]["outdated"] is None
    rejudge = organizer.post("/rejudges", problem="tanh", outdated=True, reason="Larger")["id"]
    assert organizer.get("/contests/cup")["problems"][0]["outdated"] == {"submissions": 2, "rejudge": rejudge}
    world.run_again(JobKind.REJUDGE, dict.fromkeys(sent, accepted(20)))
    organizer.post(f"/rejudges/{rejudge}/apply")
    assert organizer.get("/problems/tanh")["outdated"] is None


def test_a_slug_differs_from_the_others_in_more_than_case(world):
    for twin in ("Tanh", "ｔａｎｈ"):
        assert "There is tanh already" in world.organizer.upload(twin, expect=409)["detail"]


def test_submissions_are_filtered_by_what_a_problem_is_called(world):
    manifest = 'title = { en = "Soft sign", zh = "软符号" }'.encode()
    world.add_problem("softsign", {"reference.py": REFERENCE, "problem.toml": manifest})
    ada = world.user("ada")
    wanted, _other = ada.submit("softsign"), ada.submit("tanh")
    for name in ("softsign", "SoftSign", " soft  Sign", "软符号"):
        assert [each["id"] for each in ada.get("/submissions", problem=name)] == [wanted]
    world.organizer.call("PATCH", "/problems/softsign", json={"published": False})
    ada.get("/submissions", 404, problem="Soft sign")


def test_a_mend_is_used_by_itself_only_if_no_result_is_lost(one_world):
    def version_after(reference):
        one_world.organizer.upload("tanh", reference, use=True)
        one_world.check()
        return one_world.anonymous.get("/problems/tanh")["version"]

    larger = REFERENCE.replace(b"4096", b"8192")
    assert version_after(larger) == 2
    one_world.solve(one_world.user("ada"), 10)
    assert (version_after(larger + b"# Tidied."), version_after(REFERENCE)) == (3, 3)
