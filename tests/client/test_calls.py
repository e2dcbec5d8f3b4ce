"""The Python client and the commands for evaluations, against a server on a real socket."""

import asyncio
import json
from pathlib import Path

import pytest
from fastapi.responses import HTMLResponse
from structlog.testing import capture_logs

from kerneljudge.client import (
    AsyncClient,
    Candidate,
    Client,
    Forbidden,
    NotFound,
    OverLimit,
    Refused,
    Unreachable,
    Verdict,
    steps,
    summary_of,
)
from kerneljudge.contest.queue import JobKind
from tests.client.workers import by_their_source
from tests.contest.world import REFERENCE

TANH = REFERENCE.decode()


def candidate(source="right", **fields):
    return Candidate(reference=TANH, source=source, **fields)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    for name in ("FIRST_PAUSE_SECONDS", "POLL_SECONDS"):
        monkeypatch.setattr(steps, name, 0.01)


def test_a_lost_answer_is_asked_for_again_and_counts_once(one_world):
    world, faults = one_world, []

    async def faulty(scope, receive, send):
        """The server does the work, and then a proxy fails."""
        if scope["type"] != "http" or not faults:
            return await world.app(scope, receive, send)
        await world.app(scope, receive, lambda _: asyncio.sleep(0))
        if (fault := faults.pop()) == "cut":
            await send({"type": "http.response.start", "status": 202, "headers": [(b"content-length", b"9")]})
            raise ConnectionAbortedError
        return await HTMLResponse("<h1>A proxy</h1>", fault)(scope, receive, send)

    async def asynchronously(url):
        async with AsyncClient(url, world.organizer.token) as client:
            return await client.send_batch([candidate()], name="批")

    with world.served(faulty) as url, Client(url, world.organizer.token) as client:
        faults += [502, "cut", 429]
        sent = client.send(candidate(sizes={"size": 8}, name="向量"), key="第一")
        faults += [503, "cut"]
        batch = asyncio.run(asynchronously(url))
        assert (faults, len(world.open_jobs(JobKind.EVALUATION))) == ([], 2)
        assert client.send(candidate(sizes={"size": 8}, name="向量"), key="第一").id == sent.id
        assert [(each.id, each.name) for each in client.list_batches()] == [(batch.id, "批")]

        faults += [404]
        with pytest.raises(Refused, match="does not answer as kerneljudge"):
            client.get(sent.id)
        with pytest.raises(NotFound, match="no such evaluation"):
            client.get(2**40)
        with pytest.raises(Refused, match="surrogate"):
            client.send(candidate("\ud800"))
        with pytest.raises(Forbidden, match="组织者"), Client(url, world.user("ada").token, language="zh") as ada:
            ada.evaluate(candidate())
        world.configure(max_waiting_jobs=2)
        client.retry_seconds = 0.05
        with pytest.raises(OverLimit) as refusal:
            client.send(candidate())
        assert (refusal.value.status, refusal.value.retry_after) == (429, 60)
        assert client.cancel(sent.id).state == client.cancel_batch(batch.id).items[0].state == "cancelled"
    with pytest.raises(Unreachable, match="Cannot reach"), Client(url, "", retry_seconds=0.05) as client:
        client.get(1)


def test_any_number_of_candidates_get_their_results_in_order(one_world, url, monkeypatch):
    world, seen = one_world, []
    world.configure(max_batch_files=6, max_waiting_jobs=8)
    monkeypatch.setattr(steps, "PER_PAGE", 4)
    candidates = [candidate("wrong" if number % 4 else "right", name=str(number)) for number in range(19)]

    async def together():
        async with AsyncClient(url, world.organizer.token) as client:
            return await asyncio.gather(*map(client.evaluate, candidates[:5]))

    with by_their_source(world), Client(url, world.organizer.token) as client:
        evaluations = client.evaluate_all([*candidates, candidate(board="none", name="19")], progress=seen.append)
        assert [each.name for each in evaluations] == list(map(str, range(20)))
        assert [each.result.speedup for each in evaluations] == [2, None, None, None] * 5
        assert (evaluations[-1].state, summary_of(evaluations).pass_at_k["1"]) == ("refused", 0.25)
        assert client.get_batch(seen[0].id).summary == summary_of(client.evaluations_of(seen[0].id))
        assert sum(each.total for each in client.list_batches()) == 20
        assert [each.result.speedup for each in asyncio.run(together())] == [2, None, None, None, 2]
        assert client.evaluate(candidate("never"), timeout=0.1).state == "queued"
        assert client.submit("tanh", "right").verdict is Verdict.ACCEPTED


def test_the_commands(one_world, url, run):
    world, ada = one_world, one_world.user("ada")

    def as_(caller, *arguments):
        # The server is in this process, and would log to the command's output.
        with capture_logs():
            return run(*arguments, env={"KERNELJUDGE_SERVER": url, "KERNELJUDGE_TOKEN": caller.token})

    for name, content in {
        "level1/1_Tanh.py": b"\xef\xbb\xbf" + REFERENCE.replace(b"\n", b"\r\n"),
        "level1/2_Sine.py": REFERENCE.replace(b"tanh", b"sin"),
        "made/1_Tanh_a.py": "class ModelNew: right  # 向量".encode("gbk"),
        "made/1_Tanh_b.py": b"class ModelNew: wrong",
        "made/2_Sine_a.py": b"class ModelNew: right",
        "made/2_Sine_b.py": b"class ModelNew: right",
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content)
    one = ("evaluate", "level1/1_Tanh.py", "made/1_Tanh_a.py")
    refused = as_(ada, *one)
    assert (refused.exit_code, "Ask an organizer" in refused.output) == (2, True)
    assert as_(ada, "evaluations", "allow", "ada").exit_code == 2
    assert as_(world.organizer, "evaluations", "allow", "ada").output == "ada may send evaluations.\n"

    with by_their_source(world):
        single = as_(ada, *one, "--feedback", "--size", "size=8")
        assert (single.exit_code, single.stdout.splitlines()[0]) == (0, "Verdict: accepted")
        assert "sise" in as_(ada, *one, "--size", "sise=8").output
        batch = as_(ada, "evaluate", "level1", "made", "--json")
        *lines, last = map(json.loads, batch.stdout.splitlines())
        assert [line["result"]["speedup"] for line in lines] == [2, None, 2, 2]
        assert (batch.exit_code, last["summary"]["pass_at_k"]) == (1, {"1": 0.75, "2": 1})
        assert "pass@4" in as_(ada, "evaluate", "level1/1_Tanh.py", "made").stdout
    assert as_(ada, "evaluations", "show", str(lines[0]["batch"]), "--json", "--wait").stdout == batch.stdout

    waiting = str(ada.post("/evaluation-batches", name="[red]x", items=[{"reference": TANH, "source": ""}])["id"])
    assert "[red]x" in as_(ada, "evaluations", "list").output
    assert "1 of 1 are cancelled" in as_(ada, "evaluations", "cancel", waiting).output
    assert "Cancelled" in as_(ada, "evaluations", "show", waiting).output
    as_(world.organizer, "evaluations", "disallow", "ada")
    assert as_(ada, *one).exit_code == 2
