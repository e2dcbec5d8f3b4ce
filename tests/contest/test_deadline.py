"""A submission counts by its arrival, on the database's clock, however long it then waits."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import event, select, update

from kerneljudge.contest import arrivals, database, judging
from kerneljudge.contest.accounts import tokens
from kerneljudge.contest.queue import JobKind
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions import intake
from kerneljudge.contest.tables import base
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.servers import ServerRecord
from tests.contest.world import accepted, in_minutes
from tests.services import wait_for


@pytest.fixture
def ada(world):
    world.organizer.create_contest()
    (ada := world.user("ada")).register()
    return ada


def send(caller, **form):
    return caller.call("POST", "/problems/tanh/submissions", 202, data=form, files={"file": ("solution.py", "pass")})


def is_final(world):
    world.settle()
    return world.anonymous.get("/contests/cup/standings")["final"]


def test_what_arrives_in_time_and_is_stored_late_counts_and_is_measured_again(world, ada, monkeypatch):
    arrived, go_on, authenticate = threading.Event(), threading.Event(), tokens.authenticate

    def slow_for_ada(site, token):
        if token == ada.token and not arrived.is_set():
            arrived.set()
            assert go_on.wait(60)
        return authenticate(site, token)

    monkeypatch.setattr(tokens, "authenticate", slow_for_ada)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(send, ada)
        assert arrived.wait(60)
        world.organizer.post("/contests/cup/end")
        settled_early = is_final(world)
        go_on.set()
    assert not settled_early
    assert not sending.result()["practice"]
    number = world.judge(sending.result()["id"], accepted(10))
    assert not is_final(world)
    world.run_again(JobKind.REMEASURE, {number: accepted(10)})
    assert is_final(world)
    assert ada.scores() == [(1, "ada", 100)]


def test_finals_wait_for_another_server_unless_it_has_died(world, ada):
    with arrivals.stamped() as arrival, arrivals.Reporter(world.site), world.site.reading() as db:
        report = db.scalars(select(ServerRecord.stored_until)).one()
    assert report == arrival
    with world.site.writing() as db:
        db.add(ServerRecord(name="other", stored_until=report, seen_at=base.now()))
    world.organizer.post("/contests/cup/end")
    assert not is_final(world)
    with world.site.writing() as db:
        db.execute(update(ServerRecord).values(seen_at=base.now() - arrivals.SILENCE))
    assert is_final(world)


def test_a_server_that_was_taken_for_dead_reopens_the_finals(world, ada, monkeypatch):
    with arrivals.stamped(), monkeypatch.context() as silent:
        world.organizer.post("/contests/cup/end")
        silent.setattr(arrivals, "all_stored", lambda _db, _before: True)
        assert is_final(world)
        assert not intake.submit(world.site, world.viewer(ada), "tanh", "solution.py", b"pass").practice
    assert not is_final(world)


def test_a_writer_keeps_asking_for_sqlites_lock_until_its_limit(one_world, monkeypatch):
    ada, tries = one_world.user("ada"), []

    def note(context):
        tries.append(context)

    event.listen(one_world.site.engine, "handle_error", note)
    with ThreadPoolExecutor() as pool, one_world.site.writing() as holder:
        holder.connection()
        with monkeypatch.context() as impatient:
            impatient.setattr(database, "SQLITE_BUSY_SECONDS", 0)
            ada.submit(expect=503)
        sending = pool.submit(ada.submit)
        wait_for(lambda: len(tries) > 3, "several tries", 20)
    event.remove(one_world.site.engine, "handle_error", note)
    assert sending.result()


def test_a_late_one_is_told_that_it_is_practice(world, ada):
    early = send(ada)
    world.organizer.post("/contests/cup/end")
    late = send(ada)
    assert (early["practice"], early["notice"], late["practice"]) == (False, None, True)
    assert "after the end of The Cup" in late["notice"]["text"]
    assert [ada.get(f"/submissions/{each['id']}")["practice"] for each in (early, late)] == [False, True]
    batch = ada.call("POST", "/batches", data={"mode": "ranked"}, files={"file": ("tanh.py", "pass")})
    assert batch["submissions"][0]["practice"]
    # Such a run would not have counted before the end either.
    assert not send(ada, mode="test")["practice"]


@pytest.mark.parametrize("world", ["postgres"], indirect=True)
@pytest.mark.parametrize("hours", [2, -2])
def test_a_machine_with_a_wrong_clock_goes_by_the_databases(world, ada, monkeypatch, hours):
    class Wrong(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(hours=hours)

    viewer = world.viewer(ada)
    with monkeypatch.context() as machine, closing(Site(world.site.settings)) as site:
        machine.setattr(base, "datetime", Wrong)
        machine.setattr(base, "_skew", timedelta())
        judging.settle_contests(site)
        before = datetime.now(UTC)
        receipt = intake.submit(site, viewer, "tanh", "solution.py", b"pass")
    assert not receipt.practice
    assert before - timedelta(minutes=1) < receipt.received_at < datetime.fromisoformat(in_minutes(1))
    with world.site.reading() as db:
        assert not db.scalars(select(Contest.settled)).one()
