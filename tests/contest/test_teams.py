from concurrent.futures import ThreadPoolExecutor

import pytest

from kerneljudge.contest.accounts.teams import TEAMS_PER_WINDOW
from tests.contest.world import GPU, JUDGE_ERROR, accepted, in_minutes


def team_of(world, name, *names):
    captain, *others = world.users(*names)
    code = captain.post("/teams", name=name)["join_code"]
    for member in others:
        member.put("/me/team", join_code=code)
    return captain, *others


def test_a_team_shares_its_rank_and_its_sources(world):
    ada, bob = team_of(world, "红队", "ada", "bob")
    world.solve(ada, 30)
    best = world.solve(bob, 20, source="# ours")
    assert ada.ranks() == [(1, "红队")]
    assert ada.request("GET", f"/submissions/{best}/source").text == "# ours"
    world.user("eve").get(f"/submissions/{best}/source", 403)
    assert world.anonymous.get("/users/红队")["members"] == ["ada", "bob"]


def test_a_team_shares_one_quota(world):
    world.configure(quota_seconds=20)
    ada, bob = team_of(world, "red", "ada", "bob")
    world.judge(ada.submit(), accepted(10, device_seconds=12))
    world.judge(bob.submit(), JUDGE_ERROR)
    assert bob.get("/me/quota")["used_seconds"] == 12
    world.judge(bob.submit(), accepted(10, device_seconds=9))

    for member in (ada, bob):
        assert "The quota of red is spent" in member.submit(expect=429, board=GPU)
    world.user("eve").submit()
    ada.submit(board="cpu")
    world.organizer.put("/users/red/quota", seconds=100)
    bob.submit()


def test_jobs_sent_at_once_cannot_overdraw_a_quota(world):
    world.organizer.create_contest(quota_seconds=12, max_team_size=2)
    members = team_of(world, "red", "ada", "bob")
    members[0].register()

    def send(index):
        return (
            members[index % 2].request("POST", "/problems/tanh/submissions", files={"file": ("a.py", "")}).status_code
        )

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(send, range(8))) == [202] * 3 + [429] * 5
    assert members[1].get("/me/quota", contest="cup")["reserved_seconds"] == 15


def test_nobody_is_in_a_contest_twice_or_changes_sides_during_it(world):
    world.organizer.create_contest(max_team_size=2)
    (ada,), (bob, cat, dan) = team_of(world, "red", "ada"), world.users("bob", "cat", "dan")
    code = ada.get("/me/team")["join_code"]
    assert ada.register()["user"] == "red"
    bob.register()
    assert "both registered" in bob.put("/me/team", 409, join_code=code)["detail"]
    cat.put("/me/team", join_code=code)
    assert "full" in dan.put("/me/team", 409, join_code=code)["detail"]
    assert "twice" in world.organizer.put("/contests/cup/entrants/cat", 409)["detail"]
    cat.delete("/users/cat/team", 409)

    world.organizer.change_contest(ends_at=in_minutes(-1))
    cat.delete("/users/ada/team", 403)
    ada.delete("/users/cat/team")
    cat.put("/me/team", 404, join_code=code)


def test_in_a_contest_for_individuals_members_enter_as_themselves(world):
    world.organizer.create_contest(max_team_size=1)
    ada, bob = team_of(world, "red", "ada", "bob")
    ada.register()
    bob.register()
    own = world.solve(ada, 10)
    assert ada.ranks(contest="cup") == [(1, "ada")]
    bob.get(f"/submissions/{own}/source", 403)


@pytest.mark.parametrize("whose", ["the site's", "the user's"])
def test_a_new_team_is_no_new_quota(world, whose):
    ada = world.user("ada")
    if whose == "the site's":
        world.configure(quota_seconds=10)
    else:
        world.organizer.put("/users/ada/quota", seconds=10)
    ada.post("/teams", name="first")
    world.solve(ada, 10, device_seconds=11.0)
    ada.submit(expect=429)
    ada.delete("/users/ada/team")
    ada.submit(expect=429)
    ada.post("/teams", name="second")
    assert "11.0 are used" in ada.submit(expect=429)


def test_teams_cannot_be_made_without_end(one_world):
    ada = one_world.user("ada")
    for number in range(TEAMS_PER_WINDOW):
        ada.post("/teams", name=f"team {number}")
        ada.delete("/users/ada/team")
    ada.post("/teams", 429, name="one more")


def test_a_ban_takes_away_what_its_user_sent_for_a_team(world):
    world.organizer.create_contest(max_team_size=2)
    (ada,), (bob, cat) = team_of(world, "solo", "ada"), team_of(world, "pair", "bob", "cat")
    for captain in (ada, bob):
        captain.register()
    for member, time_us in [(ada, 10), (bob, 20), (cat, 30)]:
        world.solve(member, time_us)
    waiting = ada.submit()
    for name in ("ada", "bob"):
        world.organizer.put(f"/users/{name}/ban", reason="Copied")

    assert [(each["user"], each["time_us"]) for each in cat.get("/problems/tanh/leaderboard")["entries"]] == [
        ("pair", 30)
    ]
    assert cat.scores() == [(1, "pair", 100)]
    assert world.organizer.get(f"/submissions/{waiting}")["state"] == "cancelled"
    world.organizer.delete("/users/ada/ban")
    assert [row[1] for row in cat.scores()] == ["solo", "pair"]


def test_a_team_that_everyone_has_left_leaves_the_standings(world):
    world.organizer.create_contest(max_team_size=2)
    teams = [team_of(world, f"team {name}", name)[0] for name in ("ada", "bob", "cat")]
    for captain in teams:
        captain.register()
    world.solve(teams[0], 10)
    world.solve(teams[1], 20)
    for name in ("ada", "cat"):
        world.organizer.delete(f"/users/{name}/team")
    assert world.anonymous.scores() == [(1, "team bob", 100)]
    assert "no members" in world.organizer.put("/contests/cup/entrants/team cat", 409)["detail"]
