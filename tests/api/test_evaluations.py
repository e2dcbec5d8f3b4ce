"""Evaluations over HTTP. The test does the workers' part."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
import pytest
from sqlalchemy import func, select

from kerneljudge.contest import judging
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.evaluations.removal import remove_expired
from kerneljudge.contest.queue import Job, JobKind, watching
from kerneljudge.contest.queue.metrics import QueueCollector
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.settings import MEBIBYTE
from kerneljudge.contest.tables.blobs import Blob
from kerneljudge.contest.tables.evaluations import StoredBatch, StoredEvaluation
from kerneljudge.judge import Flag
from tests.contest.world import GPU, REFERENCE, WRONG, Caller, accepted

TANH = REFERENCE.decode()
SINE = TANH.replace("tanh", "sin")


def candidate(**fields):
    return {"reference": TANH, "source": "pass"} | fields


def send(caller, expect=202, key=None, **fields):
    headers = {"Idempotency-Key": key} if key else {}
    answer = caller.call("POST", "/evaluations", expect, json=candidate(**fields), headers=headers)
    return answer["id" if expect == 202 else "detail"]


def allowed(world, name="ada"):
    user = world.user(name)
    world.organizer.put(f"/users/{name}/may-evaluate")
    return user


def finish(world, *results):
    for job, result in zip(world.open_jobs(JobKind.EVALUATION), results, strict=False):
        world.finish(job.id, result)


def count(world, table):
    with world.site.reading() as db:
        return db.scalar(select(func.count()).select_from(table))


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_allowed_account_gets_a_result_that_is_charged_and_listed_nowhere(world):
    ada, rival = world.users("ada", "rival")
    assert "Ask an organizer" in send(ada, 403)
    ada.post("/evaluation-batches", 403, items="not even valid")
    world.organizer.put("/users/ada/may-evaluate")
    assert ada.get("/me")["may_evaluate"]
    lists = ("/problems", "/submissions", "/problems/tanh/leaderboard", "/users/ada")
    before = [world.organizer.get(path) for path in lists]

    sent = send(ada, mode="ranked", name="try 1", key="a")
    assert send(ada, mode="ranked", name="try 1", key="a") == sent
    assert "used for something else" in send(ada, 409, key="a", harden=True)
    queued = ada.get(f"/evaluations/{sent}")
    assert (queued["state"], queued["board"], queued["place"], queued["result"]) == ("queued", GPU, 1, None)
    finish(world, accepted(50, device_seconds=7.0, flags=(Flag.WEAK_PROBLEM,)))

    ended = ada.get(f"/evaluations/{sent}", wait=1e9)
    assert (ended["state"], ended["name"], ended["result"]["speedup"]) == ("finished", "try 1", 2)
    assert "Flags: weak_problem" in ended["feedback"]
    assert ada.get("/me/quota")["used_seconds"] == 7
    assert [world.organizer.get(path) for path in lists] == before
    rival.get(f"/evaluations/{sent}", 404, wait=5)
    ada.post(f"/evaluations/{sent}/cancel", 409)

    for withdraw in (
        lambda: world.organizer.delete("/users/ada/may-evaluate"),
        lambda: world.organizer.put("/users/ada/ban", reason="Floods"),
    ):
        world.organizer.put("/users/ada/may-evaluate")
        waiting = send(ada)
        withdraw()
        assert world.organizer.get(f"/evaluations/{waiting}")["state"] == "cancelled"
        send(ada, 403)
    world.organizer.delete("/users/admin/may-evaluate", 409)
    actions = {entry["action"] for entry in world.organizer.get("/audit", search="ada")}
    assert {"user.allow_evaluations", "user.disallow_evaluations"} <= actions


def test_a_worker_gets_one_problem_for_one_reference_and_options(one_world):
    world, options = one_world, {"sizes": {"size": 64}, "harden": True}
    ada = allowed(world)
    send(ada, **options)
    send(ada, **options, reference="\ufeff" + TANH.replace("\n", "\r\n"), source="# coding: gbk\n# 向量", name="b")
    send(ada, sizes={"size": 128}, harden=True, filename="a.cpp")
    send(world.organizer, **options)
    with world.site.writing() as db:
        jobs = [leases.claim(db, JobQueue(), worker="w", device_id="w") for _ in range(4)]
        first, others, windows, larger = (judging.load_materials(db, job) for job in jobs)
    # The organizer's goes second, though it came last.
    assert [job.share == jobs[0].share for job in jobs] == [True, False, True, True]
    assert first.problem == others.problem == windows.problem
    assert first.problem.version != larger.problem.version
    assert first.problem.options.harden
    assert first.submission.entrant != others.submission.entrant
    assert windows.submission.content.decode("gbk").endswith("向量")
    assert (jobs[3].board, jobs[3].most_seconds) == ("cpu", 300)


BAD = [
    ({"reference": "import torch"}, "does not define Model"),
    ({"reference": "def ("}, "reference.py"),
    ({"reference": None}, "reference must be given"),
    ({"source": 5}, "source must be given"),
    ({"sizes": {"sise": 5}}, "sise"),
    ({"dtype": "fp8"}, "fp16 or bf16"),
    ({"hardened": True}, "no option 'hardened'"),
    ({"mode": "fast"}, "mode must be one of"),
    ({"board": "b200"}, "not on offer"),
    ({"filename": "a.zip"}, "cannot be a zip"),
    ({"filename": "a.rs"}, "a.rs is not"),
    ({"name": "\0"}, "cannot be printed"),
]


def test_a_batch_refuses_only_its_bad_items_and_sums_up_the_rest(world):
    ada = allowed(world)
    for fields, reason in BAD:
        assert reason in send(ada, 422, **fields)
    bad = ada.post("/evaluation-batches", 202, items=[candidate(), *(candidate(**fields) for fields, _ in BAD), 7])
    assert [item["state"] for item in bad["items"]] == ["queued"] + ["refused"] * (len(BAD) + 1)
    assert all(reason in item["refusal"]["text"] for (_, reason), item in zip(BAD, bad["items"][1:], strict=False))
    assert reason in ada.get(f"/evaluations/{bad['items'][-2]['id']}", wait=60)["result"]["message"]
    assert world.organizer.post(f"/evaluation-batches/{bad['id']}/cancel")["finished"]
    assert world.organizer.get("/audit")[0]["action"] == "evaluation.cancel_batch"

    items = [
        candidate(),
        candidate(),
        candidate(reference=SINE),
        candidate(reference=SINE, filename="a.rs"),
        candidate(),
    ]
    request = {"json": {"name": "step 1", "items": items}, "headers": {"Idempotency-Key": "b"}}
    path = f"/evaluation-batches/{ada.call('POST', '/evaluation-batches', 202, **request)['id']}"
    finish(world, accepted(40), WRONG, accepted(125, flags=(Flag.NO_OWN_KERNEL,)))
    batch = ada.get(path)
    assert ada.call("POST", "/evaluation-batches", 202, **request) == batch
    ada.call("POST", "/evaluation-batches", 409, **request | {"json": {"items": items[::-1]}})
    assert (batch["ended"], batch["total"], batch["finished"]) == (4, 5, False)
    summary = batch["summary"]
    assert summary["verdicts"] == {"accepted": 2, "wrong_answer": 1, "compile_error": 1}
    assert (summary["fast_p"]["0"], summary["fast_p"]["2"], summary["pass_at_k"]) == (0.5, 0.25, {"1": 0.5, "2": 1})
    assert summary["unflagged_pass_at_k"]["2"] == 0.5
    assert [(each["name"], each["ended"]) for each in ada.get("/evaluation-batches")] == [("step 1", 4), ("", 14)]
    assert (len(world.organizer.get("/evaluation-batches")), world.organizer.get("/evaluation-batches", own=1)) == (
        2,
        [],
    )
    assert ada.post(f"{path}/cancel")["summary"] == summary
    states = [(each["state"], bool(each["result"])) for each in ada.get(f"{path}/evaluations", per_page=2, page=2)]
    assert states == [("finished", True), ("refused", True)]


def test_past_a_size_or_a_rate_nothing_is_stored(one_world):
    world = one_world
    ada = allowed(world)
    assert "limit is 4 MiB" in send(ada, 413, source="#" * (4 * MEBIBYTE + 1))
    assert "limit is 9 MiB" in send(ada, 413, source="#" * 10 * MEBIBYTE)
    assert "50000 tokens" in send(ada, 422, reference=TANH + "x = 1\n" * 13_000)
    assert "surrogate" in ada.call(
        "POST",
        "/evaluations",
        422,
        content=rb'{"reference": "", "source": "\ud800"}',
        headers={"Content-Type": "application/json"},
    ).get("detail")
    assert "application/json" in ada.call("POST", "/evaluations", 422, data=candidate())["detail"]
    ada.post("/evaluation-batches", 422, items=[])
    # Only the commas between values count, whatever is escaped around them.
    assert "no option" in send(ada, 422, source='\\",' * 20_000 + "\\", unknown=0)
    assert "too many values" in send(ada, 413, source="\\", unknown=[0] * 10_001)
    assert "at most 500" in ada.post("/evaluation-batches", 413, items=[candidate()] * 501)["detail"]
    for limit, reason in (
        ({"max_waiting_jobs": 2}, "room for 2 more"),
        ({"quota_seconds": 10}, "room for 2 more"),
        ({"max_stored_bytes_per_hour": 40_000}, "last hour"),
    ):
        world.site.settings = world.site.settings.model_copy(
            update={"max_waiting_jobs": 9, "quota_seconds": 99} | limit
        )
        refused = ada.request("POST", "/evaluation-batches", json={"items": [candidate()] * 3})
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "60")
        assert reason in refused.json()["detail"]
    assert count(world, StoredEvaluation) == count(world, StoredBatch) == 0
    taken = send(ada, key="a"), send(ada)
    assert "last hour" in send(ada, 429)
    assert send(ada, key="a") == taken[0]

    # A team is no new allowance.
    world.configure(max_stored_bytes_per_hour=MEBIBYTE, quota_seconds=10)
    finish(world, accepted(50, device_seconds=6.0), accepted(50, device_seconds=6.0))
    ada.post("/teams", name="team")
    assert "12.0 are used" in send(ada, 429)


def test_an_evaluation_is_removed_after_its_time_with_all_that_it_held(world):
    ada, blobs = allowed(world), count(world, Blob)
    batch = ada.post("/evaluation-batches", items=[candidate(), candidate(), "refused"])
    finish(world, accepted(50))
    single = send(ada)

    def age(**time):
        with world.site.writing() as db:
            for row in (*db.scalars(select(StoredEvaluation)), *db.scalars(select(StoredBatch))):
                row.created_at -= timedelta(**time)
            for job in db.scalars(select(Job).where(Job.finished_at.is_not(None))):
                job.finished_at -= timedelta(**time)

    def metric():
        (family,) = (each for each in QueueCollector(world.site).collect() if each.name == "kerneljudge_evaluations")
        return {sample.labels["state"]: sample.value for sample in family.samples}

    age(hours=167)
    remove_expired(world.site)
    assert metric() == {"open": 2, "stored": 4}
    age(hours=1)
    assert "removed after 168 hours" in ada.get(f"/evaluations/{single}", 404)["detail"]
    ada.get(f"/evaluation-batches/{batch['id']}", 404)
    assert ada.get("/evaluation-batches") == []
    remove_expired(world.site)
    assert metric() == {"open": 0, "stored": 0}
    # The two jobs that have only now been cancelled still count in the quota.
    assert [count(world, table) for table in (StoredBatch, Blob, Job)] == [0, blobs, 2]
    assert send(ada) > single


def test_waiting_holds_no_turn_thread_or_connection(one_world, url, monkeypatch):
    world, waiters = one_world, 50
    ada = allowed(world)
    batch = ada.post("/evaluation-batches", items=[candidate()] * 2)
    first, watches = f"/evaluations/{batch['items'][0]['id']}", watching.watcher_of(world.site)._watches
    monkeypatch.setattr(watching, "MOST_WATCHES", waiters + 1)
    with httpx.Client(base_url=url, timeout=120) as http, ThreadPoolExecutor(waiters + 1) as pool:
        remote = Caller(http, ada.token)
        assert remote.get(first, wait=0.05)["state"] == "queued"
        with pytest.raises(httpx.ReadTimeout):
            remote.request("GET", first, params={"wait": 500}, timeout=0.3)
        until(lambda: not watches)

        # More than there are threads, connections, or turns for one client.
        waits = [pool.submit(remote.get, first, wait=100) for _ in range(waiters)]
        whole = pool.submit(remote.get, f"/evaluation-batches/{batch['id']}", wait=100)
        until(lambda: len(watches) == waiters + 1)
        until(lambda: world.site.engine.pool.checkedout() == 0)
        remote.get(first, 429, wait=1)
        earlier, later = world.open_jobs(JobKind.EVALUATION)
        world.finish(later.id, WRONG)
        until(lambda: [watch.job_id for watch in list(watches)] == [earlier.id] * (waiters + 1))
        world.finish(earlier.id, accepted(50))
        assert {wait.result()["result"]["verdict"] for wait in waits} == {"accepted"}
        assert whole.result()["finished"]
