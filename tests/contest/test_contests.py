import csv
import io

import pytest

from kerneljudge.contest.queue import JobKind
from tests.contest.world import GPU, JUDGE_ERROR, REFERENCE, WRONG, accepted, in_minutes


def entered(world, *names):
    people = world.users(*names)
    for person in people:
        person.register()
    return people


def test_problems_are_hidden_until_the_start(world):
    ada = world.user("ada")
    world.organizer.upload("secret")
    world.check()
    world.organizer.create_contest(problems=["tanh", "secret"], starts_at=in_minutes(5))
    ada.register()
    assert (ada.get("/problems"), ada.get("/contests/cup")["problems"]) == ([], [])
    assert ada.get("/problems/secret", 404) == ada.get("/problems/absent", 404)
    ada.submit("secret", expect=404)

    world.organizer.change_contest(starts_at=in_minutes(0))
    assert [problem["slug"] for problem in ada.get("/problems")] == ["secret", "tanh"]
    assert ada.get("/problems/secret")["contest"] == "cup"


def test_registration_boards_and_practice(world):
    world.organizer.create_contest(boards=["cpu"], admission="by_organizer")
    ada, bob = world.users("ada", "bob")
    assert "Register" in ada.submit(expect=403)
    ada.register(expect=403)
    world.organizer.put("/contests/cup/entrants/ada")
    assert "Choose from: cpu" in ada.submit(board=GPU, expect=422)
    world.solve(ada, 50, board="cpu")
    ada.delete("/contests/cup/registration", 409)

    world.organizer.change_contest(ends_at=in_minutes(0))
    world.organizer.put("/contests/cup/entrants/bob", 409)
    world.solve(bob, 20, board="cpu")
    world.solve(ada, 30, board="cpu")
    assert ada.ranks(board="cpu") == [(1, "bob"), (2, "ada")]
    assert [
        (each["user"], each["time_us"]) for each in ada.get("/problems/tanh/leaderboard", contest="cup")["entries"]
    ] == [("ada", 50)]


def test_the_time_of_receipt_decides(world):
    world.organizer.create_contest()
    ada, bob, cat = entered(world, "ada", "bob", "cat")
    before_freeze = ada.submit()
    freeze = in_minutes(0)
    before_end = bob.submit()
    world.organizer.change_contest(freezes_at=freeze, ends_at=in_minutes(0))
    too_late = cat.submit()
    for submission, time in ((too_late, 10), (before_end, 20), (before_freeze, 30)):
        world.judge(submission, accepted(time))

    assert world.organizer.ranks(contest="cup") == [(1, "bob"), (2, "ada")]
    assert bob.ranks(contest="cup") == bob.ranks() == [(1, "ada")]
    assert bob.get(f"/submissions/{before_end}")["result"]["time_us"] == 20
    world.organizer.post("/contests/cup/unfreeze")
    assert bob.ranks(contest="cup") == [(1, "bob"), (2, "ada")]
    assert bob.ranks() == [(1, "cat"), (2, "bob"), (3, "ada")]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        # On tanh ada and bob tie for speed; cat takes twice as long with half the digits.
        ("points", [(1, "ada", 200), (2, "bob", 100), (3, "cat", 50), (4, "dan", 0)]),
        ("geometric_mean", [(1, "ada", 5), (2, "bob", 1), (3, "cat", 0.7071), (4, "dan", 0)]),
        ("solved", [(1, "ada", 2), (2, "bob", 1), (2, "cat", 1), (4, "dan", 0)]),
    ],
)
def test_standings_follow_the_rule(one_world, rule, expected):
    world = one_world
    world.add_problem("other")
    world.organizer.create_contest(problems=["tanh", "other"], rule=rule)
    ada, bob, cat, dan = entered(world, "ada", "bob", "cat", "dan")
    world.solve(bob, 10.05)
    world.solve(cat, 20, accuracy=3.5)
    world.solve(ada, 10)
    world.solve(ada, 40, "other")
    world.judge(dan.submit(), WRONG)
    world.set_receipts(in_minutes(-30))
    assert dan.scores() == expected
    assert dan.get("/contests/cup/standings", per_page=1)["own"]["rank"] == 4


def test_under_solved_the_earlier_solver_is_ahead(one_world):
    one_world.organizer.create_contest(rule="solved")
    ada, bob = entered(one_world, "ada", "bob")
    one_world.solve(bob, 90)
    one_world.set_receipts(in_minutes(-30))
    one_world.solve(ada, 10)
    one_world.solve(bob, 80)
    assert ada.scores() == [(1, "bob", 1), (2, "ada", 1)]


def test_leaders_are_measured_again_until_all_that_lead_have_been(world):
    world.organizer.create_contest(finalists=2)
    ada, bob, cat, dan, eve = entered(world, "ada", "bob", "cat", "dan", "eve")
    lucky, _nearly_as_lucky = world.solve(ada, 10), world.solve(ada, 11)
    flaky, sound = world.solve(bob, 20), world.solve(bob, 25)
    third = world.solve(cat, 30)
    world.solve(dan, 90)
    unjudged = eve.submit()
    world.organizer.change_contest(ends_at=in_minutes(0))

    world.settle()
    assert world.open_jobs(JobKind.REMEASURE) == []
    world.judge(unjudged, WRONG)
    world.settle()
    world.settle()
    assert len({job.batch for job in world.open_jobs(JobKind.REMEASURE)}) == 1
    world.run_again(JobKind.REMEASURE, {lucky: accepted(40), flaky: WRONG})
    world.settle()
    assert not ada.get("/contests/cup/standings")["final"]
    world.run_again(JobKind.REMEASURE, {sound: accepted(26), third: JUDGE_ERROR})
    world.settle()

    entries = ada.get("/problems/tanh/leaderboard", contest="cup")["entries"]
    assert [(each["user"], each["time_us"], each["remeasured"]) for each in entries] == [
        ("bob", 26, True),
        ("cat", 30, False),
        ("ada", 40, True),
        ("dan", 90, False),
    ]
    assert ada.get("/contests/cup/standings")["final"]
    assert ada.get(f"/submissions/{lucky}")["final_result"]["time_us"] == 40
    assert ada.get("/me/quota")["used_seconds"] == 2

    world.organizer.change_contest(ends_at=in_minutes(10))
    assert ada.ranks(contest="cup")[0] == (1, "ada")


def test_a_disqualified_entrant_leaves_the_standings(world):
    world.organizer.create_contest()
    ada, bob = entered(world, "ada", "bob")
    world.solve(ada, 10)
    world.solve(bob, 20)
    world.organizer.put("/contests/cup/entrants/ada/disqualification", reason="Shared code")
    assert bob.scores() == [(1, "bob", 100)]
    assert "Shared code" in ada.submit(expect=403)
    ada.delete("/contests/cup/registration", 403)
    world.organizer.delete("/contests/cup/entrants/ada/disqualification")
    assert bob.scores() == [(1, "ada", 100), (2, "bob", 60)]


def test_sources_open_at_the_end_if_the_organizer_chooses(world):
    world.organizer.create_contest()
    ada, bob = entered(world, "ada", "bob")
    counted, trial = world.solve(ada, 10, source="# mine"), ada.submit(mode="test")
    world.organizer.change_contest(opens_sources=True)
    bob.get(f"/submissions/{counted}/source", 403)
    world.organizer.change_contest(ends_at=in_minutes(0))
    practice = world.solve(ada, 9)

    assert world.anonymous.request("GET", f"/submissions/{counted}/source").text == "# mine"
    bob.get(f"/submissions/{trial}/source", 404)
    bob.get(f"/submissions/{practice}/source", 403)
    world.organizer.create_contest("second", starts_at=in_minutes(0))
    bob.get(f"/submissions/{counted}/source", 403)


def test_a_new_version_after_the_end_leaves_the_standings_alone(world):
    world.organizer.create_contest(finalists=0)
    (ada,) = entered(world, "ada")
    world.solve(ada, 10)
    world.organizer.change_contest(ends_at=in_minutes(0))
    world.organizer.upload("tanh", REFERENCE.replace(b"4096", b"8192"), publish=True)
    world.check()
    assert (ada.ranks(), ada.scores()) == ([], [(1, "ada", 100)])


def test_a_question_is_private_until_it_is_answered_in_public(world):
    world.organizer.create_contest()
    ada, bob = entered(world, "ada", "bob")
    world.user("eve").post("/contests/cup/clarifications", 403, question="May I?")
    asked = ada.post("/contests/cup/clarifications", question="可以用 cuBLAS 吗？\r\n", problem="tanh")["id"]
    world.organizer.put(f"/contests/cup/clarifications/{asked}/answer", text="Yes.")
    assert [each["answer"] for each in ada.get("/contests/cup/clarifications")] == ["Yes."]
    assert bob.get("/contests/cup/clarifications") == []

    world.organizer.put(f"/contests/cup/clarifications/{asked}/answer", text="Yes.", public=True)
    world.organizer.post("/contests/cup/announcements", text="Ten minutes left.")
    assert [(each["question"], each["user"]) for each in bob.get("/contests/cup/clarifications")] == [
        ("可以用 cuBLAS 吗？", None)
    ]
    assert [each["text"] for each in world.anonymous.get("/contests/cup/announcements")] == ["Ten minutes left."]


def test_an_export_opens_right_in_a_spreadsheet(one_world):
    one_world.organizer.create_contest()
    names = ["张伟", "007", "1-2", "Mar 3", "TRUE", "1e5", "3月5日", "mary", "985小分队", "3D Team", "Marvel 3"]
    for index, person in enumerate(entered(one_world, *names)):
        one_world.solve(person, 10 * (index + 1))
    response = one_world.anonymous.request("GET", "/contests/cup/standings.csv")

    assert response.content.startswith(b"\xef\xbb\xbfrank,user,")
    rows = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
    assert [row["user"] for row in rows] == ["张伟", "'007", "'1-2", "'Mar 3", "'TRUE", "'1e5", "'3月5日", *names[-4:]]
    assert (rows[1]["score"], rows[1][f"tanh {GPU} speedup"]) == ("60.0", "5.0")
    exported = one_world.anonymous.get("/contests/cup/standings.json")
    assert exported["entries"] == one_world.anonymous.get("/contests/cup/standings")["entries"]


def test_a_plan_that_cannot_work_is_refused_with_the_reason(one_world):
    organizer = one_world.organizer
    for words, plan in {
        "time zone": {"starts_at": "2030-01-01T09:00:00"},
        "after the start": {"ends_at": in_minutes(-90)},
        "between the start and the end": {"freezes_at": in_minutes(90)},
        "no problem absent": {"problems": ["absent"]},
        "twice": {"problems": ["tanh", "tanh"]},
        "weight of accuracy": {"accuracy_weight": 2},
    }.items():
        assert words in organizer.create_contest(expect=422, **plan)["detail"]
    organizer.create_contest()
    assert "already" in organizer.create_contest(problems=[], expect=409)["detail"]
    assert "more than case" in organizer.create_contest("Cup", problems=[], expect=409)["detail"]
    later = {"starts_at": in_minutes(100), "ends_at": in_minutes(200)}
    assert "is in The Cup" in organizer.create_contest("next", expect=409, **later)["detail"]
    organizer.delete("/contests/cup", 409)


def test_a_deleted_contest_gives_its_problems_back(world):
    world.organizer.create_contest(starts_at=in_minutes(5))
    (ada,) = entered(world, "ada")
    ada.post("/contests/cup/clarifications", question="When?")
    world.organizer.delete("/contests/cup")
    assert (ada.get("/contests"), len(ada.get("/problems"))) == ([], 1)


@pytest.mark.parametrize(("freeze", "frozen"), [(-30, True), (30, False)])
def test_a_running_contest_is_ended_at_once(one_world, freeze, frozen):
    ada, organizer = one_world.user("ada"), one_world.organizer
    organizer.create_contest(freezes_at=in_minutes(freeze))
    ada.register()
    before = one_world.solve(ada, 20)
    ended = organizer.post("/contests/cup/end")
    assert (ended["phase"], ended["frozen"]) == ("ended", frozen)
    one_world.solve(ada, 10)
    assert organizer.get("/contests/cup/standings")["entries"][0]["cells"][0]["submission_id"] == before
    organizer.post("/contests/cup/end", 409)


def test_a_contest_that_is_opened_again_ranks_only_the_version_in_use(one_world):
    ada, organizer = one_world.user("ada"), one_world.organizer
    organizer.create_contest()
    ada.register()
    one_world.solve(ada, 20)
    organizer.post("/contests/cup/end")
    organizer.upload("tanh", REFERENCE.replace(b"4096", b"8192"), publish=True)
    one_world.check()
    assert ada.ranks(contest="cup") == [(1, "ada")]
    organizer.change_contest(ends_at=in_minutes(60))
    assert ada.ranks(contest="cup") == []


def test_a_rejudge_names_the_ended_contests_that_it_may_change(world):
    ada, organizer = world.user("ada"), world.organizer
    organizer.create_contest()
    ada.register()
    during = world.solve(ada, 20)

    def touched(submission):
        return organizer.post("/rejudges", submission_ids=[submission], reason="To be sure")["ended_contests"]

    assert touched(during) == []
    organizer.post("/contests/cup/end")
    assert (touched(during), touched(world.solve(ada, 10))) == (["cup"], [])
