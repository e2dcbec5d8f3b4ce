"""What happens after a contest leaves it as it was."""

import csv
import io

from kerneljudge.contest.queue import JobKind
from tests.contest.test_teams import team_of
from tests.contest.world import accepted, in_minutes


def members(caller):
    exported = caller.request("GET", "/contests/cup/standings.csv").content.decode("utf-8-sig")
    listed = {each["user"]: ", ".join(each["members"]) for each in caller.get("/contests/cup/entrants")}
    assert {row["user"]: row["members"] for row in csv.DictReader(io.StringIO(exported))} == listed
    return listed


def change_sides_after_the_end(world):
    world.organizer.create_contest(max_team_size=3)
    (ada, bob), (cat, dan) = team_of(world, "red", "ada", "bob"), world.users("cat", "dan")
    ada.register()
    cat.put("/me/team", join_code=ada.get("/me/team")["join_code"])
    world.solve(bob, 10)
    world.organizer.post("/contests/cup/end")
    bob.delete("/users/bob/team")
    dan.put("/me/team", join_code=ada.get("/me/team")["join_code"])


def test_a_team_is_listed_with_those_who_competed(world):
    change_sides_after_the_end(world)
    assert members(world.anonymous) == {"red": "ada, bob, cat"}
    for name in ("ada", "cat", "dan"):
        world.organizer.delete(f"/users/{name}/team")
    assert (members(world.anonymous), world.anonymous.scores()) == ({"red": "ada, bob, cat"}, [(1, "red", 100)])


def test_whoever_joined_since_competes_once_a_contest_is_opened_again(one_world):
    change_sides_after_the_end(one_world)
    one_world.organizer.change_contest(ends_at=in_minutes(10))
    assert members(one_world.anonymous) == {"red": "ada, bob, cat, dan"}


def test_a_problem_that_is_used_again_stays_public_and_the_old_freeze_ends(world):
    organizer, (ada, bob) = world.organizer, world.users("ada", "bob")
    organizer.create_contest(freezes_at=in_minutes(-30), finalists=0)
    ada.register()
    held = world.solve(ada, 10)
    organizer.post("/contests/cup/end")
    world.settle()

    organizer.create_contest("next", starts_at=in_minutes(5))
    assert bob.get("/problems/tanh")["contest"] is None
    assert bob.get("/problems/tanh/leaderboard", contest="cup")["frozen"]
    assert organizer.get("/contests/cup/standings")["final"]

    organizer.change_contest("next", starts_at=in_minutes(0))
    ada.register("next")
    new = world.solve(ada, 20)
    assert [each["id"] for each in bob.get("/submissions")] == [new]
    assert [each["submission_id"] for each in bob.get("/problems/tanh/leaderboard")["entries"]] == [new]
    bob.get(f"/submissions/{held}", 404)


def test_an_export_during_the_final_measurement_is_named_so(one_world):
    ada, organizer = one_world.user("ada"), one_world.organizer
    organizer.create_contest(freezes_at=in_minutes(-30))
    ada.register()
    solved = one_world.solve(ada, 10)
    organizer.post("/contests/cup/end")
    one_world.settle()

    def name():
        return organizer.request("GET", "/contests/cup/standings.csv").headers["Content-Disposition"].split("'")[-1]

    assert name() == "cup-not-final.csv"
    one_world.run_again(JobKind.REMEASURE, {solved: accepted(11)})
    one_world.settle()
    assert name() == "cup.csv"
