"""A submission waits behind no reader, and no one client keeps the others waiting."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest
from starlette.formparsers import MultiPartParser

from kerneljudge.api import admission, health
from kerneljudge.api.app import create_app
from kerneljudge.cli.serve import Server
from kerneljudge.contest.queue import watching
from kerneljudge.contest.ranking import leaderboards
from kerneljudge.contest.submissions import views
from tests.contest.world import accepted
from tests.services import Api, wait_for


@contextmanager
def sent(url, request_line, address, *headers, body=b""):
    """A request whose answer can be read later. uvicorn believes X-Forwarded-For on loopback."""
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60) as connection:
        head = [f"{request_line} HTTP/1.1", "Host: judge", f"X-Forwarded-For: {address}", *headers, "", ""]
        connection.sendall("\r\n".join(head).encode() + body)
        yield connection


@pytest.fixture
def stuck(monkeypatch):
    """Reading a leaderboard lasts until `go_on` is set."""
    state, get_leaderboard = SimpleNamespace(begun=[], go_on=threading.Event()), leaderboards.get_leaderboard

    def slowly(*arguments, **options):
        state.begun.append(None)
        state.go_on.wait(60)
        return get_leaderboard(*arguments, **options)

    monkeypatch.setattr(leaderboards, "get_leaderboard", slowly)
    return state


def test_submitting_and_probes_go_on_while_more_readers_wait_than_there_are_threads(one_world, stuck):
    health.install(app := create_app(one_world.site), one_world.site)
    with one_world.served(app) as url, ExitStack() as stack, Api(url, one_world.user("ada").token) as ada:
        stack.callback(stuck.go_on.set)
        line = "GET /api/v1/problems/tanh/leaderboard"
        readers = [stack.enter_context(sent(url, line, f"10.0.0.{number}")) for number in range(50)]
        wait_for(lambda: len(stuck.begun) >= admission.IN_A_LANE, "the lane to fill")
        ada.timeout = 20
        ada.submit("tanh", "pass")
        assert ada.get(f"{url}/readyz").status_code == 200
        assert len(stuck.begun) == admission.IN_A_LANE
        stuck.go_on.set()
        assert {reader.recv(12) for reader in readers} == {b"HTTP/1.1 200"}


@pytest.mark.parametrize(("cookies", "places"), [(1, admission.FROM_ONE_CLIENT), (20, admission.FROM_ONE_NETWORK)])
def test_one_address_cannot_fill_a_lane(url, stuck, cookies, places):
    with ExitStack() as stack:
        line = "GET /api/v1/problems/tanh/leaderboard"
        for number in range(20):
            stack.enter_context(sent(url, line, "10.0.0.1", f"Cookie: made-up={number % cookies}"))
        stack.callback(stuck.go_on.set)
        wait_for(lambda: len(stuck.begun) >= places, "its places to fill")
        assert httpx.get(f"{url}/api/v1/problems", timeout=20).status_code == 200
        assert len(stuck.begun) == places


def test_slow_senders_hold_no_place_and_only_so_many_bytes(one_world, url):
    one_world.configure(max_upload_bytes=1 << 20, max_submission_bytes=1 << 20)
    headers = "Content-Type: multipart/form-data; boundary=x", f"Content-Length: {1 << 20}"
    line, almost_all = "POST /api/v1/problems/tanh/submissions", bytes((1 << 20) - 1)
    with ExitStack() as stack, Api(url, one_world.user("ada").token) as ada:

        def status(address, size):
            form = {"files": {"file": ("solution.py", b"#" * size)}, "headers": {"X-Forwarded-For": address}}
            return ada.post("/problems/tanh/submissions", **form).status_code

        def is_full_after_one_more():
            stack.enter_context(sent(url, line, "10.0.0.1", *headers, body=almost_all))
            return status("10.0.0.1", 1 << 20) == 429

        assert any(is_full_after_one_more() for _ in range(3 * admission.WAITING_UPLOADS))
        assert (status("10.0.0.1", 1000), status("10.0.0.2", 100_000)) == (202, 202)
        stack.close()
        wait_for(lambda: status("10.0.0.1", 100_000) == 202, "the address to be let in again", 20)


def test_a_strangers_upload_is_never_parsed(one_world, monkeypatch):
    monkeypatch.setattr(MultiPartParser, "parse", pytest.fail)
    one_world.anonymous.submit(expect=401)


def test_a_server_that_stops_ends_its_streams_cleanly(one_world):
    number = (ada := one_world.user("ada")).submit()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, server = (
            f"http://127.0.0.1:{listener.getsockname()[1]}",
            Server(one_world.site, listener, "", app=one_world.app),
        )
        server.start()
        with Api(url, ada.token) as api, api.stream("GET", f"/submissions/{number}/events") as stream:
            wait_for(lambda: watching.watcher_of(one_world.site)._watches, "the stream to wait")
            server.halt()
            # One that is cut off raises here.
            assert b"queued" in stream.read()
        wait_for(server.has_stopped, "the server to stop")
    del one_world.app.state.reporter


def test_those_who_wait_hold_no_place_and_share_one_look_at_the_queue(one_world, url, monkeypatch):
    ada = one_world.user("ada")
    numbers, looks, look = [ada.submit() for _ in range(2 * admission.IN_A_LANE)], [], watching.Watcher._look
    monkeypatch.setattr(watching, "MOST_WATCHES", len(numbers))
    monkeypatch.setattr(watching.Watcher, "_look", lambda *all: (looks.append(len(all[1])), look(*all)))
    read, get_submission = [], views.get_submission
    monkeypatch.setattr(views, "get_submission", lambda *all: (read.append(all[2]), get_submission(*all))[1])
    with Api(url, ada.token) as api, ThreadPoolExecutor(len(numbers)) as pool:
        streams = pool.map(lambda number: api.get(f"/submissions/{number}/events").text, numbers)
        try:
            wait_for(lambda: len(numbers) in looks, "one look for all of them", 20)
            assert api.get(f"/submissions/{numbers[0]}/events").status_code == 429
        finally:
            for number in numbers:
                one_world.judge(number, accepted(10))
        assert all('"verdict":"accepted"' in stream.strip().splitlines()[-1].replace(" ", "") for stream in streams)
    assert sorted(read) == numbers
