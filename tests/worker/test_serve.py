"""The whole path, from `kerneljudge serve` through HTTP and Celery to the leaderboard."""

import json
import shlex
import signal
import socket
import subprocess
import time
from contextlib import closing

import click
import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select

from kerneljudge.cli import serve
from kerneljudge.contest.database import migrate
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.servers import ServerRecord
from tests.services import CASES, Api, Server, backend_settings, environment_with, kerneljudge, wait_for
from tests.worker.sources import PROBLEM, late_builder, slow, solution

# With no poll to fall back on, every verdict shows that Celery woke a worker.
ONLY_CELERY = {"KERNELJUDGE_POLL_SECONDS": 3600}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def server(request, tmp_path_factory):
    data = tmp_path_factory.mktemp("serve") / "评测 数据"
    with (
        backend_settings(request.param, "fsync=off") as settings,
        Server(data, "--device", "cpu", settings=settings | ONLY_CELERY) as server,
    ):
        yield server


@pytest.fixture(scope="module")
def admin(server):
    """Made by the very command that the server prints."""
    command = shlex.split(server.wait_for_output(r"no admin yet.*\n(.*)")[1])
    settings = {name: value for name, value in server.settings.items() if name != "KERNELJUDGE_DATA"}
    token = subprocess.check_output(command, env=environment_with(settings), text=True).split()[-1]
    return Api(server.url, token)


def events(server):
    return [json.loads(line) for line in server.output().splitlines() if line.startswith("{")]


def metric(server, name, **labels):
    families = text_string_to_metric_families(httpx.get(f"{server.url}/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def test_a_submission_sent_right_after_the_start_is_ranked(server, admin):
    number = admin.submit(PROBLEM, solution())
    result = admin.result(number)
    assert result["verdict"] == "accepted", result["message"]
    (entry,) = admin.get(f"/problems/{PROBLEM}/leaderboard", params={"board": "cpu"}).json()["entries"]
    assert (entry["rank"], entry["user"]) == (1, "admin")
    assert entry["speedup"] == pytest.approx(result["speedup"])

    story = [event["event"] for event in events(server) if event.get("submission") == number]
    assert story == ["queued", "building", "running", "ended"]
    assert metric(server, "kerneljudge_jobs_ended_total", board="cpu", outcome="accepted") == 1
    assert metric(server, "kerneljudge_workers", pool="cpu", state="ready") == 1
    assert metric(server, "kerneljudge_http_request_seconds_count", method="POST", status="202") == 1
    assert [httpx.get(f"{server.url}/{path}").status_code for path in ("healthz", "readyz")] == [200, 200]


def test_cancelling_frees_the_runner_for_the_next_job(server, admin):
    endless = admin.submit(PROBLEM, solution("time.sleep(1000)"))
    wait_for(lambda: (seen := admin.submission(endless))["state"] == "running" and seen["progress"], "progress")
    assert metric(server, "kerneljudge_demand", pool="cpu") == 1
    admin.post(f"/submissions/{endless}/cancel").raise_for_status()
    assert admin.result(admin.submit(PROBLEM, solution("return a - b"), mode="test"))["verdict"] == "wrong_answer"
    assert admin.submission(endless)["state"] == "cancelled"
    # Left alone, it would have run into its time limit, and that verdict would have been refused.
    assert "interrupted" in [event["event"] for event in events(server) if event.get("submission") == endless]


@pytest.mark.parametrize("server", ["postgres"], indirect=True)
def test_a_late_build_goes_back_to_the_builder(server, admin):
    number = admin.submit(PROBLEM, late_builder("'int one() { return 1; }'"), mode="test")
    result = admin.result(number)
    assert result["verdict"] == "accepted", result["message"]
    story = [event["event"] for event in events(server) if event.get("submission") == number]
    assert story == ["queued", "building", "running", "building", "running", "ended"]


@pytest.mark.parametrize("server", ["sqlite"], indirect=True)
def test_an_uploaded_problem_is_checked_and_published(admin):
    admin.add_problem("uploaded", CASES / "groupnorm_torch.py")
    assert (
        admin.result(admin.submit("uploaded", CASES / "honest/same_as_reference.py", mode="test"))["verdict"]
        == "accepted"
    )


def test_no_way_of_stopping_leaves_anything_behind_or_loses_the_job(tmp_path):
    # Longer than the address of a Unix socket can be.
    (scratch := tmp_path / ("tmp" * 40)).mkdir()
    with Server(tmp_path / "data", "--device", "cpu", settings={"TMPDIR": scratch}) as server:
        token = server.token("ada")
        number = Api(server.url, token).submit(PROBLEM, slow(3), mode="test")
        for how, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 0)):
            Api(server.url, token).wait_for_state(number, "running")
            started = server.descendants()
            assert server.stop(how) == status
            wait_for(lambda started=started: not any(map(is_alive, started)), "every process to end")
            assert not list(scratch.iterdir())
            assert "Traceback" not in server.output()
            server.start()
        assert Api(server.url, token).result(number)["verdict"] == "accepted"
        assert "lease lost" not in server.output()

        runner = next(event["worker"] for event in events(server) if event["event"] == "running")
        psutil.Process(int(runner.split("/")[-1].split("-")[0])).kill()
        server.wait_for_output("started again")
        assert server.stop(signal.SIGINT) == 0


def test_several_processes_answer_count_together_and_are_replaced(tmp_path):
    with closing(Site(Settings(data=tmp_path))) as site:
        migrate(site.engine)

        def reporting():
            with site.reading() as db:
                return {int(name.split("/")[-1].split("-")[0]) for name in db.scalars(select(ServerRecord.name))}

        with Server(tmp_path, "--only-http", settings={"KERNELJUDGE_HTTP_PROCESSES": 2}) as server:
            (fork,) = wait_for(lambda: reporting() - {server.popen.pid}, "a second process")
            psutil.Process(fork).kill()
            (fork,) = wait_for(lambda: reporting() - {server.popen.pid, fork}, "its replacement")

            def answered_by(pid):
                with httpx.Client(base_url=server.url) as client:
                    client.get("/api/v1/boards").raise_for_status()
                    sent.append(pid)
                    return any(each.raddr for each in psutil.Process(pid).net_connections())

            sent = []
            for pid in (fork, server.popen.pid):
                wait_for(lambda pid=pid: answered_by(pid), f"process {pid} to answer")
            counted = {"name": "kerneljudge_http_request_seconds_count", "route": "/boards"}
            wait_for(lambda: metric(server, **counted) == len(sent), "the requests of both to be counted", 20)
            started = server.descendants()
            # The processes share their port with each other, and with no other server.
            with pytest.raises(click.ClickException, match="Cannot listen"):
                serve._listen("127.0.0.1", httpx.URL(server.url).port, 2)
        assert not any(map(is_alive, started))


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Cannot listen"),
        ({"KERNELJUDGE_SIGN_UP": "maybe"}, "KERNELJUDGE_SIGN_UP"),
        ({"KERNELJUDGE_DATABASE_URL": "judge:hunter2@host"}, "KERNELJUDGE_DATABASE_URL"),
    ],
)
def test_a_wrong_setting_is_named(settings, message, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = kerneljudge(
            "serve", "--data", tmp_path, "--port", taken.getsockname()[1], settings=settings, check=False
        )
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.gpu
def test_a_cuda_kernel_reaches_the_leaderboard(tmp_path):
    with Server(tmp_path, "--device", "cuda", settings=ONLY_CELERY) as server:
        admin = server.user("admin", "admin")
        assert server.wait_for_output(r'"ready".*"run\.|"run\..*"ready"|.*"set aside".*')[0].count("set aside") == 0
        (board,) = json.loads(kerneljudge("fleet", "--json", "--data", tmp_path).stdout)["boards"]
        for attempt in ("cold", "cached"):
            began = time.monotonic()
            result = admin.result(admin.submit("groupnorm", CASES / "honest/groupnorm_cuda.py"))
            figures = (
                "verdict",
                "time_us",
                "reference_time_us",
                "speedup",
                "accuracy",
                "build_seconds",
                "device_seconds",
            )
            print(
                f"{attempt}: {time.monotonic() - began:.1f} s to the verdict", {name: result[name] for name in figures}
            )
            assert result["verdict"] == "accepted", result["message"]
        (entry,) = admin.get("/problems/groupnorm/leaderboard", params={"board": board["name"]}).json()["entries"]
        print(board["name"], entry, kerneljudge("fleet", "--data", tmp_path).stdout, sep="\n")
        assert entry["speedup"] > 1.5
        assert entry["accuracy"] > 5
        assert "set aside" not in server.output()
