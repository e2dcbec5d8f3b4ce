from kerneljudge.contest.queue import JobKind
from tests.contest.world import REFERENCE, WRONG, accepted, in_minutes


def try_out(world, contribution, sound=True, result=None):
    world.check(sound)
    world.judge(contribution["solution"]["id"], result or accepted(50))
    return world.organizer.get(f"/contributions/{contribution['id']}")["state"]


def revise(caller, path, expect=None):
    files = {"problem": ("reference.py", REFERENCE + b"# better\n"), "solution": ("solution.py", "pass")}
    return caller.call("PUT", path, expect, files=files)


def test_an_accepted_contribution_is_credited(world):
    world.organizer.create_contest(problems=[], rule="contributions")
    ada, bob = world.users("张伟", "bob")
    ada.propose("mine", contest="cup", expect=403)
    ada.register()
    bob.register()
    proposal = ada.propose("mine", contest="cup")
    path = f"/contributions/{proposal['id']}"
    assert proposal["state"] == "checking"
    world.organizer.post(f"{path}/review", 409, decision="accepted")
    assert try_out(world, proposal) == "in_review"
    assert [each["id"] for each in world.organizer.get("/contributions", state="in_review")] == [proposal["id"]]

    world.organizer.post(f"{path}/review", 422, decision="changes_requested")
    world.organizer.post(f"{path}/review", decision="changes_requested", text="Add a statement.")
    ada.post(f"{path}/comments", text="Done.")
    assert try_out(world, revise(ada, path)) == "in_review"
    bob.get("/problems/mine", 404)
    assert bob.scores() == [(1, "bob", 0), (1, "张伟", 0)]

    world.organizer.post(f"{path}/review", 409, decision="accepted", version=1)
    done = world.organizer.post(f"{path}/review", decision="accepted", version=2)
    assert [(each["author"], each["decision"]) for each in done["comments"]] == [
        ("organizer", "changes_requested"),
        ("张伟", None),
        ("organizer", "accepted"),
    ]
    problem = bob.get("/problems/mine")
    assert (problem["title"], problem["contributor"], problem["reference"][-9:]) == ("mine", "张伟", "# better\n")
    assert bob.get("/users/张伟")["contributions"] == [{"slug": "mine", "title": "mine"}]
    assert bob.scores() == [(1, "张伟", 1), (2, "bob", 0)]
    bob.get(f"/submissions/{done['solution']['id']}", 404)
    revise(ada, path, 409)
    world.solve(bob, 10, "mine")
    assert bob.ranks("mine") == [(1, "bob")]


def test_it_cannot_be_accepted_unless_check_and_judge_both_pass_it(one_world):
    ada = one_world.user("ada")
    for outcome in ({"sound": False}, {"result": WRONG}):
        proposal = ada.propose("mine")
        assert try_out(one_world, proposal, **outcome) == "failed"
        one_world.organizer.post(f"/contributions/{proposal['id']}/review", 409, decision="accepted")


def test_a_wished_slug_neither_tells_of_a_hidden_problem_nor_replaces_it(world):
    world.organizer.create_contest(starts_at=in_minutes(5))
    proposal = world.user("ada").propose("tanh")
    try_out(world, proposal)
    assert [problem["slug"] for problem in world.organizer.get("/problems")] == ["tanh"]
    path = f"/contributions/{proposal['id']}/review"
    assert "another slug" in world.organizer.post(path, 409, decision="accepted")["detail"]
    world.organizer.post(path, decision="accepted", slug="tanh-2", publish=False)
    assert world.organizer.get("/problems/tanh-2")["public"] is False
    assert world.anonymous.get("/users/ada")["contributions"] == []


def test_only_its_author_withdraws_a_proposal_and_nothing_of_it_runs(world):
    ada = world.user("ada")
    address = f"/contributions/{ada.propose('mine')['id']}"
    world.organizer.post(f"{address}/withdraw", 403)
    world.organizer.post(f"{address}/review", 403, decision="withdrawn", text="Gone.")
    withdrawn = ada.post(f"{address}/withdraw")
    assert (withdrawn["state"], withdrawn["solution"]["state"]) == ("withdrawn", "cancelled")
    assert world.open_jobs(JobKind.CHECK) == []
    world.organizer.post(f"{address}/review", 409, decision="rejected", text="No.")
