"""A page that waits for a verdict is told of it, and readers of a ranking share its rows."""

import re

import pytest
from playwright.sync_api import expect

from kerneljudge.contest import queue
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.judge.text import say
from tests.contest.world import accepted


@pytest.fixture(scope="module")
def sprinters(scene):
    world = scene.world
    world.add_problem("dash")
    world.organizer.create_contest("sprint", ["dash"])
    for caller, time_us in zip(callers := world.users("una", "vic"), (10, 20), strict=True):
        caller.register("sprint")
        world.solve(caller, time_us, "dash")
    return callers


@pytest.mark.parametrize("address", ["/contests/sprint/standings", "/problems/dash/leaderboard"])
def test_each_reader_has_their_own_row_marked_in_the_shared_ones(reader, sprinters, address):
    for caller in (*sprinters, None):
        html = reader(caller).get(address).text
        assert re.findall(r'<tr class="own">.*?/users/(\w+)', html, re.S) == ([caller.name] if caller else [])


def test_shared_rows_keep_the_readers_zone(reader, sprinters):
    def times(zone):
        (visitor := reader()).cookies.set("kj_zone", zone)
        return re.findall(r'<small class="roomy"><time[^>]*>(.*?)<', visitor.get("/problems/dash/leaderboard").text)

    assert times("UTC") != times("Asia/Shanghai")


def test_progress_and_the_verdict_come_with_no_polling_and_a_late_one_says_so(scene, stage, open_tab, sprinters):
    world, una = scene.world, sprinters[0]
    world.organizer.post("/contests/sprint/end")
    number, tab, fetched = una.submit("dash"), open_tab(stage, scene.session(una)), []
    tab.on("request", lambda request: request.resource_type == "fetch" and fetched.append(request.url))
    tab.goto(f"/submissions/{number}")
    expect(tab.locator("#result")).to_contain_text("It is practice")
    with world.site.writing() as db:
        job = db.get_one(Submission, number).job
        job.state, job.progress = queue.JobState.RUNNING, say("Case $name", name="<b>2</b>")
    expect(tab.locator("[data-pushed]")).to_contain_text("Case <b>2</b>")
    expect(tab).to_have_title(re.compile("^Running"))
    assert fetched == []
    world.judge(number, accepted(10))
    expect(tab.locator(".headline")).to_have_text("Accepted")
    assert len(fetched) == 1


def test_a_stream_is_refused_like_its_page(reader, sprinters):
    private = sprinters[0].submit("dash", mode="test")
    assert reader(sprinters[1]).get(f"/submissions/{private}/events").status_code == 404
