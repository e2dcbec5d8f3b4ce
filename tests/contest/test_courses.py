"""Deadlines, late work, extensions, the cap, chosen finals, grades and their files, through the API."""

import csv
import io
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import openpyxl
import pytest
from sqlalchemy import select

from kerneljudge.contest.courses import sources
from kerneljudge.contest.queue import JobKind
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.contests import Registration
from kerneljudge.contest.tables.problems import Problem
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.judge.files import unpack_zip
from tests.contest.world import JUDGE_ERROR, REFERENCE, WRONG, accepted, in_minutes

DAY = 24 * 60
BANDS = [
    {"measure": "accepted", "share": 0.5},
    {"measure": "speedup", "threshold": 2, "share": 0.7},
    {"measure": "time_us", "threshold": 25, "share": 0.9},
    {"measure": "speed_of_light", "threshold": 0.8, "share": 1},
]


def course(world, *names, due=None, bands=BANDS, **plan):
    plan = {"starts_at": in_minutes(-30 * DAY), "ends_at": in_minutes(DAY), "finalists": 0} | plan
    problems = [{"slug": "tanh", "due_at": due, "bands": bands}]
    world.organizer.post("/contests", slug="cup", title="The Cup", problems=problems, **plan)
    students = world.users(*names)
    for student in students:
        world.organizer.put(f"/contests/cup/entrants/{student.name}")
    return students


def sent_at(world, student, moment, time_us, **figures):
    """Judged only after its time of receipt is set, as happens in a long queue."""
    submission = student.submit()
    with world.site.writing() as db:
        db.get_one(Submission, submission).received_at = moment
    return world.judge(submission, accepted(time_us, **figures))


def totals(world):
    return {each["user"]: each["total"] for each in world.organizer.get("/contests/cup/grades")["entries"]}


def own(student):
    return student.get("/contests/cup/grades")["own"]["grades"][0]


def times(caller):
    return {
        each["user"]: each["time_us"] for each in caller.get("/problems/tanh/leaderboard", contest="cup")["entries"]
    }


def extend(world, name, minutes, expect=None, **more):
    return world.organizer.put(f"/contests/cup/entrants/{name}/extension", expect, due_at=in_minutes(minutes), **more)


def test_late_work_is_graded_by_the_day_and_not_ranked_until_an_extension_covers_it(world):
    due = datetime.fromisoformat(in_minutes(-5 * DAY))
    ada, bo, cy, di = course(world, "ada", "bo", "cy", "di", due=due.isoformat(), late_days=2, late_penalty=0.25)
    tick, day = timedelta(microseconds=1), timedelta(days=1)
    sent_at(world, ada, due - tick, 50)
    on_time = sent_at(world, bo, due - day, 50)
    worth_less = sent_at(world, bo, due, 25)
    sent_at(world, cy, due - day, 99)
    sent_at(world, cy, due + day - tick, 10, speed_of_light=0.8)
    second_day = sent_at(world, di, due + 2 * day - tick, 25)
    too_late = sent_at(world, di, due + 2 * day, 1, speed_of_light=0.9)
    assert totals(world) == {"ada": 70, "bo": 70, "cy": 75, "di": 45}
    assert times(ada) == {"ada": 50, "bo": 50, "cy": 99}
    assert own(bo)["graded"]["submission_id"] == on_time
    seen = [world.organizer.get(f"/submissions/{each}") for each in (on_time, worth_less, second_day, too_late)]
    assert [(each["days_late"], each["practice"]) for each in seen] == [(0, False), (1, False), (2, False), (0, True)]
    assert "50% off" in seen[2]["deadline_notice"]["text"]
    assert ada.get(f"/submissions/{second_day}")["deadline_notice"] is None

    extend(world, "di", -6 * DAY, 422)
    extend(world, "di", 0, 404, problem="other")
    extend(world, "di", -3.5 * DAY, reason="Ill")
    assert (totals(world)["di"], own(di)["extended"], own(ada)["extended"]) == (75, True, False)
    extend(world, "di", -2 * DAY)
    assert (totals(world)["di"], ada.scores()[0][1]) == (100, "di")
    assert len(world.organizer.get("/contests/cup/extensions")) == 1
    world.organizer.delete("/contests/cup/entrants/di/extension")
    assert (totals(world)["di"], "di" in times(ada)) == (45, False)


def test_an_extension_past_the_end_holds_back_sources_and_final_standings_and_end_now_stops_it(one_world):
    world = one_world
    ada, bo = course(world, "ada", "bo", opens_sources=True, finalists=10)
    first, slow = world.solve(ada, 40), world.solve(bo, 80)
    world.organizer.post("/contests/cup/end")
    world.settle()
    world.run_again(JobKind.REMEASURE, {first: accepted(60), slow: accepted(80)})
    world.settle()
    assert (times(ada), totals(world)) == ({"ada": 60, "bo": 80}, {"ada": 70, "bo": 50})
    assert bo.get(f"/submissions/{first}")["may_read_source"] and bo.get("/contests/cup/grades")["final"]

    extend(world, "bo", 60)
    world.settle()
    assert bo.get("/contests/cup")["phase"] == "running" and not bo.get("/contests/cup/standings")["final"]
    assert not bo.get(f"/submissions/{first}")["may_read_source"]
    world.organizer.create_contest("next", starts_at=in_minutes(30), expect=409)
    practice, faster = world.solve(ada, 1), world.solve(bo, 20)
    assert [ada.get(f"/submissions/{each}")["practice"] for each in (practice, faster)] == [True, False]
    assert (times(ada), totals(world)) == ({"bo": 20, "ada": 60}, {"ada": 70, "bo": 90})

    world.organizer.post("/contests/cup/end")
    world.organizer.change_contest(title="Mended")
    assert bo.get(f"/submissions/{world.solve(bo, 2)}")["practice"]
    world.settle()
    world.run_again(JobKind.REMEASURE, {faster: accepted(21)})
    world.settle()
    assert bo.get("/contests/cup/standings")["final"] and times(ada) == {"bo": 21, "ada": 60}
    world.organizer.create_contest("next", starts_at=in_minutes(30))
    extend(world, "ada", 10, 409)


def test_the_cap_holds_for_a_team_that_sends_at_once_and_gives_back_what_was_not_their_fault(world):
    ada, bo = world.users("ada", "bo")
    bo.put("/me/team", join_code=ada.post("/teams", name="pair")["join_code"])
    course(world, max_submissions=3, max_team_size=2)
    ada.register()
    files = [("file", ("tanh.py", "pass"))]
    ada.call("POST", "/batches", 409, files=files * 4, data={"mode": "ranked"})
    with ThreadPoolExecutor(8) as pool:
        answers = list(
            pool.map(lambda who: who.request("POST", "/problems/tanh/submissions", files=files), [ada, bo] * 4)
        )
    taken = [answer.json() for answer in answers if answer.status_code == 202]
    assert sorted(each["submissions_left"] for each in taken) == [0, 1, 2]
    assert sum(answer.status_code == 409 for answer in answers) == 5
    ada.submit(mode="test")
    world.judge(taken[0]["id"], WRONG)
    assert own(bo)["submissions_left"] == 0
    world.judge(taken[1]["id"], JUDGE_ERROR)
    ada.post(f"/submissions/{taken[2]['id']}/cancel")
    assert own(bo)["submissions_left"] == 2
    world.solve(bo, 50)
    last = ada.submit(key="once")
    assert (ada.submit(key="once"), "limit is 3" in ada.submit(expect=409)) == (last, True)
    assert own(ada)["points"] == own(bo)["points"] == 70
    world.organizer.upload("tanh", REFERENCE.replace(b"4096", b"8192"), publish=True)
    world.check()
    assert (own(ada)["submissions_left"], own(ada)["points"]) == (3, 0)


def test_a_chosen_submission_counts_everywhere_but_changes_no_frozen_standings(one_world):
    world = one_world
    ada, bo = course(world, "ada", "bo")
    fast, slow, _ = world.solve(ada, 20), world.solve(ada, 80), world.solve(bo, 50)
    ada.put(f"/submissions/{slow}/final", 409)
    world.organizer.change_contest(chooses_final=True)
    assert [row[1] for row in bo.scores()] == ["ada", "bo"]
    bo.put(f"/submissions/{slow}/final", 403)
    ada.put(f"/submissions/{slow}/final")
    world.solve(ada, 10)
    assert ([row[1] for row in bo.scores()], times(bo)["ada"], own(ada)["points"]) == (["bo", "ada"], 80, 50)
    world.organizer.change_contest(freezes_at=in_minutes(0))
    waiting = ada.submit()
    ada.put(f"/submissions/{waiting}/final")
    assert (times(bo)["ada"], times(world.organizer)["ada"]) == (80, 10)
    world.judge(waiting, accepted(40))
    assert (times(bo)["ada"], times(world.organizer)["ada"], own(ada)["points"]) == (80, 40, 70)
    world.organizer.post("/contests/cup/unfreeze")
    world.organizer.put(f"/submissions/{waiting}/disqualification", reason="Copied")
    assert (times(bo)["ada"], own(ada)["points"]) == (10, 90)
    for useless in (waiting, world.judge(ada.submit(), WRONG), ada.submit(mode="test")):
        ada.put(f"/submissions/{useless}/final", 409)
    world.organizer.post("/contests/cup/end")
    ada.put(f"/submissions/{fast}/final", 409)
    world.organizer.put(f"/submissions/{fast}/final")
    assert times(bo)["ada"] == 20


@pytest.mark.parametrize("world", ["postgres"], indirect=True)
def test_choosing_and_judging_at_once_gives_what_a_rebuild_does(world):
    students, draw = course(world, *"abcd", chooses_final=True), random.Random(0)
    sent = [(student, student.submit(), draw.uniform(20, 22)) for student in students * 3]
    steps = [lambda id=id, time=time: world.judge(id, accepted(time, accuracy=time)) for _, id, time in sent]
    steps += [lambda who=who, id=id: who.put(f"/submissions/{id}/final") for who, id, _ in draw.sample(sent, 8)]
    steps += [lambda who=who, id=id: who.delete(f"/submissions/{id}/final") for who, id, _ in draw.sample(sent, 3)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda step: step(), draw.sample(steps, len(steps))))

    def seen():
        boards = [world.admin.ranks(contest="cup", sort=sort) for sort in ("speedup", "accuracy")]
        return boards, times(world.admin), world.admin.scores()

    before = seen()
    with world.site.writing() as db:
        updating.rebuild(db, db.scalars(select(Problem.id)).all())
    assert before == seen() and len(before[1]) == 4


def test_grades_depend_on_nobody_else_and_export_as_text_with_their_sources(one_world, monkeypatch):
    world = one_world
    ada, bo, cy = course(world, "ada", "张 三", "cy", private=True)
    listed = {"ada": ("007", "=1+1;x"), "张 三": ("20230000000000012", "张三"), "cy": ("../10", "#N/A")}
    with world.site.writing() as db:
        for registration in db.scalars(select(Registration)):
            name = db.get_one(Entrant, registration.entrant_id).name
            registration.student_number, registration.student_name = listed[name]
    world.solve(ada, 90, source="# slow")
    counted = world.solve(ada, 50, source="# ada")
    before = own(ada)
    world.solve(bo, 20, source="# 张", reference=10)
    world.solve(cy, 20)
    world.organizer.put("/contests/cup/entrants/cy/disqualification", reason="Copied")
    seen = ada.get("/contests/cup/grades")
    assert (seen["own"]["grades"], seen["entries"], seen["own"]["students"]) == ([before], [], [])
    assert seen["columns"][0]["lacks_speed_of_light"]
    world.user("outsider").get("/contests/cup/grades", 404)
    assert [each["user"] for each in world.organizer.get("/contests/cup/grades", search="００７")["entries"]] == ["ada"]

    answer = world.organizer.request("GET", "/contests/cup/grades.xlsx")
    assert "cup-grades-not-final.xlsx" in answer.headers["Content-Disposition"]
    sheet = openpyxl.load_workbook(io.BytesIO(answer.content)).active
    assert [row[:8] for row in sheet.values] == [
        ("student_number", "name", "user", "team", "total", "tanh", "disqualified", "tanh submission"),
        ("007", "=1+1;x", "ada", None, 70, 70, None, counted),
        ("../10", "#N/A", "cy", None, 0, 0, "yes", None),
        ("20230000000000012", "张三", "张 三", None, 90, 90, None, counted + 1),
    ]
    assert {cell.data_type for column in "ABC" for cell in sheet[column]} == {"s"}
    content = world.organizer.request("GET", "/contests/cup/grades.csv").content
    rows = list(csv.reader(content.decode("utf-8-sig").splitlines()))
    assert content.startswith(b"\xef\xbb\xbf") and rows[1][:2] == ["'007", "'=1+1,x"]

    files = unpack_zip(world.organizer.request("GET", "/contests/cup/sources.zip").content)
    index = files.pop("index.csv").decode("utf-8-sig")
    assert files == {
        f"tanh/007_1_x_ada_{counted}.py": b"# ada",
        f"tanh/20230000000000012_张三_张_三_{counted + 1}.py": "# 张".encode(),
    }
    assert all(name in index for name in files)
    monkeypatch.setattr(sources, "MAX_BYTES", 5)
    world.organizer.get("/contests/cup/sources.zip", 413)


def test_next_terms_copy_keeps_its_hours_and_its_rejudge_leaves_the_last_term_alone(one_world):
    world = one_world
    organizer, terms = world.organizer, {"late_days": 1, "late_penalty": 0.1, "max_submissions": 9, "private": True}
    winter = {"starts_at": "2020-01-06T09:00:00+01:00", "ends_at": "2020-02-28T23:59:00+01:00"}
    (ada,) = course(world, "ada", due="2020-02-02T23:59:00+01:00", **winter | {"ends_at": in_minutes(5)}, **terms)
    old = sent_at(world, ada, datetime.fromisoformat("2020-02-01T00:00:00+01:00"), 50)
    again = {"new_slug": "again", "starts_at": "2020-03-09T09:00:00+01:00", "zone": "Europe/Berlin"}
    organizer.post("/contests/cup/copy", 409, **again)
    organizer.change_contest(**winter)
    world.settle()
    for zone in ("Nowhere", "Asia", "a" * 300):
        organizer.post("/contests/cup/copy", 422, **again | {"zone": zone})
    copy = organizer.post("/contests/cup/copy", **again)
    (problem,) = copy["problems"]
    assert datetime.fromisoformat(problem["due_at"]) == datetime.fromisoformat("2020-04-05T23:59:00+02:00")
    assert (copy["entrants"], len(problem["bands"]), {name: copy[name] for name in terms}) == (0, 4, terms)

    organizer.change_contest("again", ends_at=in_minutes(60), problems=[{"slug": "tanh"}])
    organizer.put("/contests/again/entrants/ada")
    new = world.solve(ada, 50)
    organizer.upload("tanh", REFERENCE.replace(b"4096", b"8192"), publish=True)
    world.check()
    world.settle()
    assert organizer.get("/contests/again")["problems"][0]["outdated"]["submissions"] == 1
    organizer.post("/rejudges", 422, contest="cup", spare_ended=True, reason="Larger")
    rejudge = organizer.post("/rejudges", problem="tanh", spare_ended=True, reason="Larger")
    world.run_again(JobKind.REJUDGE, {new: WRONG})
    organizer.post(f"/rejudges/{rejudge['id']}/apply")
    assert (rejudge["ended_contests"], totals(world), ada.get("/contests/cup/standings")["final"]) == (
        [],
        {"ada": 70},
        True,
    )
    assert organizer.get("/contests/again")["problems"][0]["outdated"] is None
    assert organizer.post("/rejudges", submission_ids=[old], reason="All")["ended_contests"] == ["cup"]


def test_terms_that_make_no_sense_are_refused_and_an_old_view_overwrites_none(one_world):
    organizer = one_world.organizer
    course(one_world)
    stale = organizer.get("/contests/cup")
    for plan in (
        {"late_days": -1},
        {"late_penalty": 0.1},
        {"late_days": 1, "late_penalty": 10},
        {"max_submissions": 0},
    ):
        organizer.change_contest(expect=422, **plan)
    bands = [("speedup", 0, 1), ("accepted", 2, 1), ("speed_of_light", 70, 1), ("time_us", 5, 80)]
    wrong = [{"bands": [dict(zip(("measure", "threshold", "share"), each, strict=True))]} for each in bands]
    wrong += [{"due_at": at} for at in (in_minutes(2 * DAY), "2030-01-01T00:00", "0001-01-01T00:00:00+08:00")]
    for problem in [*wrong, {"bands": BANDS * 6}]:
        organizer.change_contest(expect=422, problems=[{"slug": "tanh"} | problem])
    organizer.change_contest(problems=[{"slug": "tanh", "bands": BANDS[:1]}])
    organizer.call("PUT", "/contests/cup", 412, json=stale, headers={"If-Match": stale["revision"]})
