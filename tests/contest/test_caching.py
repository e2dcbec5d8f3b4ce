"""Rankings are worked out once for all their readers, and nobody is shown an old one, or another's."""

import weakref
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest
from sqlalchemy import event

from kerneljudge.contest import caching
from kerneljudge.contest.paging import Paging
from kerneljudge.contest.ranking import leaderboards, standings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables import base
from kerneljudge.contest.viewer import ANONYMOUS
from tests.contest.world import in_minutes


@pytest.fixture
def entrants(world):
    world.organizer.create_contest(freezes_at=in_minutes(30))
    for caller, time_us in zip(entrants := world.users("ada", "bob"), (10, 20), strict=True):
        caller.register()
        world.solve(caller, time_us)
    return entrants


def names(site):
    board = leaderboards.get_leaderboard(site, ANONYMOUS, "tanh", contest="cup")
    table = standings.get_standings(site, ANONYMOUS, "cup")
    assert [entry.user for entry in board.entries] == [entry.user for entry in table.entries]
    return [entry.user for entry in table.entries]


def test_an_unchanged_ranking_costs_one_query(world, entrants):
    queries = []

    def note(_connection, _cursor, statement, *_rest):
        queries.append(statement)

    with closing(Site(world.site.settings)) as site:
        names(site)
        entrants[1].submit()
        event.listen(site.reading().get_bind(), "before_cursor_execute", note)
        assert names(site) == ["ada", "bob"]
    assert len([each for each in queries if each.startswith("SELECT")]) == 2


def test_another_process_sees_each_change_at_once(world, entrants):
    bob = entrants[1]
    with closing(Site(world.site.settings)) as other:
        assert names(other) == ["ada", "bob"]
        best = world.solve(bob, 5)
        assert names(other) == ["bob", "ada"]
        world.organizer.put(f"/submissions/{best}/disqualification", reason="Copied")
        assert names(other) == ["ada", "bob"]
        world.organizer.put("/users/ada/ban", reason="Copied")
        assert names(other) == ["bob"]


def test_the_freeze_comes_with_no_write_and_organizers_share_nothing_with_others(world, entrants, monkeypatch):
    ada, bob = entrants
    assert not ada.get("/contests/cup/standings")["frozen"]
    with monkeypatch.context() as later:
        later.setattr("kerneljudge.contest.database.set_clock", lambda _read: None)
        later.setattr(base, "_skew", timedelta(minutes=45))
        assert ada.get("/contests/cup/standings")["frozen"]
        world.solve(bob, 5)
        for caller, first in [(world.organizer, "bob"), (ada, "ada"), (world.anonymous, "ada"), (world.admin, "bob")]:
            assert caller.scores()[0][1] == caller.ranks(contest="cup")[0][1] == first
        assert [caller.get("/contests/cup/standings")["own"]["user"] for caller in entrants] == ["ada", "bob"]


def test_the_tables_that_give_no_stamp_exist():
    assert set(base.Base.metadata.tables) >= caching.UNSTAMPED


def test_a_shared_heading_gets_each_readers_own_part_and_shows_a_change_at_once(world, entrants):
    def seen(caller):
        contest, problem = caller.get("/contests/cup"), caller.get("/problems/tanh")
        return contest["title"], contest["registered_as"], contest["problems"][0]["mark"], problem["mark"]

    assert seen(entrants[0]) == ("The Cup", "ada", "solved", "solved")
    assert seen(world.anonymous) == seen(world.user("cat")) == ("The Cup", None, None, None)
    world.organizer.change_contest(title="Renamed")
    assert seen(entrants[1]) == ("Renamed", "bob", "solved", "solved")


def test_a_new_result_frees_the_pages_that_were_kept_before_it(world, entrants):
    second = weakref.ref(standings.get_standings(world.site, ANONYMOUS, "cup", Paging(2, 1)).entries[0])
    names(world.site)
    assert second().user == "bob"
    world.solve(entrants[1], 5)
    assert names(world.site) == ["bob", "ada"]
    assert second() is None


def test_scores_are_rounded_as_python_rounds_them():
    scores = np.concatenate([np.arange(0.00005, 5, 0.0001), np.random.default_rng(0).uniform(0, 1e6, 10_000)])
    expected = [round(score, standings.SCORE_DIGITS) for score in scores.tolist()]
    assert standings._rounded(scores).tolist() == expected != scores.round(standings.SCORE_DIGITS).tolist()
