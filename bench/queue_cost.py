"""What the queue costs a verdict, and how many jobs it can dispatch, on PostgreSQL with Redis.

    python -m bench.queue_cost latency
    python -m bench.queue_cost fleet [--workers 256] [--contest]

Both start their own servers. `latency` is the real product. `fleet` runs the real worker's claims, polls, heartbeats
and storing with the default settings, and its judge sleeps. There are 16 workers to a process. Each has connections of
its own, and takes its messages from Redis with kombu, since a process has room for one Celery consumer only. Their SQL
is compiled beforehand, as in any worker but a new one. All jobs are ranked, on one problem, and their times differ.
With --contest each counts in a running contest too. The exit status is 1 if the target is missed.
"""

import argparse
import gc
import json
import logging
import math
import multiprocessing
import os
import random
import secrets
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path
from statistics import median, quantiles
from unittest.mock import patch

import psutil
import structlog
from sqlalchemy import Engine, delete, func, select, text

from kerneljudge.contest import queue
from kerneljudge.contest.accounts import tokens, users
from kerneljudge.contest.contests import planning, registrations
from kerneljudge.contest.contests.plans import ContestPlan, PlannedProblem
from kerneljudge.contest.dispatch.sweeper import Sweeper
from kerneljudge.contest.queue.broker import celery_app, wake_after_commit
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.queue.workers import Beat
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables import submissions
from kerneljudge.contest.tables.accounts import Entrant, Role
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.queue import KnownBoard
from kerneljudge.contest.tables.rankings import Ranking
from kerneljudge.judge.builder import Build
from kerneljudge.judge.engine import Judge
from kerneljudge.judge.problem import load_problem
from kerneljudge.judge.result import Result
from kerneljudge.judge.submission import Submission
from kerneljudge.worker.health import Health
from kerneljudge.worker.settings import WorkerSettings
from kerneljudge.worker.slot import set_up_connections
from kerneljudge.worker.worker import Worker
from tests.services import Server, backend_settings, wait_for
from tests.worker.desk import ACCEPTED, BUILD, H100, RUN, Desk
from tests.worker.sources import PROBLEM, solution

WORKERS_PER_PROCESS = 16
WARM_UP_JOBS = 20
ENTRANTS = 200
STARTING_SECONDS = 180
COMPILED_SQL = {}


def latency(folder: Path, backend: str, count: int) -> None:
    """From the client's request to the stored verdict, less the time that the judge says it built and ran."""
    with backend_settings(backend) as settings, Server(folder, "--device", "cpu", settings=settings) as server:
        site = Site(Settings(data=folder, database_url=settings.get("KERNELJUDGE_DATABASE_URL")))
        ada, problem = server.user("ada"), load_problem(PROBLEM)
        added, served, direct = [], [], []
        with Judge("cpu") as judge:
            for number in range(count + 2):
                source = solution(top=f"# {number}")
                began = time.perf_counter()
                submission = ada.submit(PROBLEM, source, mode="test")
                wait_for(lambda: is_idle(site), "the verdict", pause=0.01)
                served.append(time.perf_counter() - began)
                result = ada.result(submission)
                assert result["verdict"] == "accepted", result["message"]
                added.append(served[-1] - result["build_seconds"] - result["device_seconds"])
                began = time.perf_counter()
                judge.judge(problem, Submission("solution.py", f"{source}#".encode()), mode="test")
                direct.append(time.perf_counter() - began)
        site.close()
    added, served, direct = added[2:], served[2:], direct[2:]
    added_ms = [seconds * 1e3 for seconds in added]
    print(f"{backend}: {median(served):.2f} s through the server, {median(direct):.2f} s from a warm Judge")
    slow_ms = quantiles(added_ms, n=10)[-1]
    print(f"  HTTP, queue and storing add {median(added_ms):.0f} ms at the median, {slow_ms:.0f} ms at p90")


def is_idle(site: Site) -> bool:
    return not unfinished(site)


def unfinished(site: Site) -> int:
    with site.engine.connect().execution_options(sqlite_read_only=True) as connection:
        return connection.scalar(text("SELECT count(*) FROM jobs WHERE finished_at IS NULL"))


class SleepingJudge:
    def __init__(self, seconds: float, record: Path) -> None:
        self._seconds, self._record = seconds, record

    def build(self, *_: object, **__: object) -> Build:
        self._note("build")
        return Build()

    def run(self, *_: object, **__: object) -> Result:
        self._note("run")
        time.sleep(self._seconds)
        time_us = random.uniform(10, 100)
        return replace(ACCEPTED, time_us=time_us, speedup=ACCEPTED.reference_time_us / time_us)

    def cancel(self) -> None:
        pass

    def _note(self, stage: str) -> None:
        """Outside the database, so that a job done twice shows even where the second result is refused."""
        with self._record.open("a") as file:
            file.write(json.dumps([stage, structlog.contextvars.get_contextvars()["job"]]) + "\n")


class AlwaysFit(Health):
    def is_due(self) -> bool:
        return False


class SimulatedWorker(Worker):
    def __init__(self, site: Site, line: JobQueue, judge: SleepingJudge) -> None:
        name = secrets.token_hex(8)
        beat = Beat(name=name, stage=line.stage, board=line.board, device_id=name, version="0")
        super().__init__(site, judge, AlwaysFit(WorkerSettings(), judge), beat)

    def _consume(self) -> None:
        with celery_app(self._site.settings).connection_for_read() as connection:
            messages = connection.SimpleQueue(self._queue.name, no_ack=True)
            while messages.get() is not None:
                self.take_jobs()


def with_own_connections(site: Site) -> Site:
    pool, options = site.engine.pool.recreate(), {"compiled_cache": COMPILED_SQL}
    engine = Engine(pool, site.engine.dialect, site.engine.url, execution_options=options)
    with patch("kerneljudge.contest.site.open_engine", return_value=engine):
        return Site(site.settings)


def end_the_process(failure: threading.ExceptHookArgs) -> None:
    """A worker whose consumer has died still polls, so the benchmark would go on, and measure something else."""
    threading.__excepthook__(failure)
    os._exit(1)


def simulate(site: Site, lines: list[JobQueue], judge: SleepingJudge) -> None:
    # Real workers share no interpreter lock. Here every thread that waits for it would wake 200 times a second.
    sys.setswitchinterval(1)
    threading.excepthook = end_the_process
    for line in lines:
        queue.connect(own := with_own_connections(site))
        SimulatedWorker(own, line, judge).start()
    multiprocessing.parent_process().join()


def processor_seconds() -> Counter[str]:
    used = Counter()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            name = process.name()
            used[name if name in ("postgres", "redis-server") else "workers"] += sum(process.cpu_times()[:2])
    return used


def open_contest(desk: Desk) -> None:
    organizer = tokens.authenticate(desk.site, users.add_user(desk.site, "organizer", Role.ORGANIZER))
    hours = {"starts_at": now() - timedelta(hours=1), "ends_at": now() + timedelta(hours=1)}
    plan = ContestPlan(slug="cup", title="Cup", problems=(PlannedProblem(slug=PROBLEM),), **hours)
    planning.create_contest(desk.site, organizer, plan)
    for number in range(ENTRANTS):
        registrations.register(desk.site, desk.viewer(f"user{number}"), plan.slug)


def hold_back(desk: Desk, jobs: int) -> None:
    """Queue jobs for a board that is not registered yet. Nothing is built for such a board."""
    viewers = [desk.viewer(f"user{number}") for number in range(ENTRANTS)]
    for _ in range(WARM_UP_JOBS):
        first = desk.submit("user0")
    with closing(with_own_connections(desk.site)) as site:
        for line in (BUILD, RUN):
            SimulatedWorker(site, line, SleepingJudge(0, Path(os.devnull))).take_jobs()
    # The rows that submitting leaves, without the time that it takes.
    with desk.site.writing() as db:
        like = db.get_one(submissions.Submission, first.submission_id)
        same = {name: getattr(like, name) for name in ("problem_id", "version_id", "board", "mode", "filename", "blob")}
        entrants = [db.get_one(Entrant, viewer.id) for viewer in viewers]
        for entrant in islice(cycle(entrants), jobs):
            db.add(sent := submissions.Submission(author_id=entrant.id, entrant_id=entrant.id, **same))
            db.flush()
            about = {"problem_version_id": sent.version_id, "board": sent.board, "submission_id": sent.id}
            sent.job_id = queue.enqueue(db, queue.JobKind.JUDGE, entrant=entrant.queue_key, **about).id
        db.execute(delete(KnownBoard))


@contextmanager
def running_workers(desk: Desk, lines: list[JobQueue], judge: SleepingJudge) -> Iterator[None]:
    set_up_connections(desk.site)
    # Or each process's garbage collector would copy all that it shares with this one.
    gc.freeze()
    count = math.ceil(len(lines) / WORKERS_PER_PROCESS)
    fork = multiprocessing.get_context("fork")
    processes = [fork.Process(target=simulate, args=(desk.site, lines[index::count], judge)) for index in range(count)]

    def require_alive() -> None:
        if not all(process.is_alive() for process in processes):
            raise SystemExit("A simulated worker has failed.")

    def all_ready() -> bool:
        require_alive()
        return sum(each.state == "ready" for each in desk.read(queue.fleet)) == len(lines)

    with ExitStack() as stack:
        for process in processes:
            process.start()
            stack.callback(process.kill)
        wait_for(all_ready, "the workers", STARTING_SECONDS, 1)
        yield
        require_alive()


def fleet(folder: Path, workers: int, builders: int, jobs: int, seconds: float, contest: bool, target: float) -> bool:
    with backend_settings("postgres", f"max_connections={2 * workers + 50}") as urls, ExitStack() as stack:
        desk = Desk(folder, urls["KERNELJUDGE_DATABASE_URL"], broker_url=urls["KERNELJUDGE_BROKER_URL"])
        if contest:
            open_contest(desk)
        hold_back(desk, jobs)
        (record := folder / "record").touch()
        lines = [BUILD] * builders + [RUN] * (workers - builders)
        stack.enter_context(running_workers(desk, lines, SleepingJudge(seconds, record)))
        queue.connect(desk.site)
        (sweeper := Sweeper(desk.site)).start()
        stack.callback(sweeper.halt)
        before, began = processor_seconds(), time.perf_counter()
        with desk.site.writing() as db:
            queue.register_board(db, RUN.board, H100)
            for _ in range(builders):
                wake_after_commit(db, BUILD)
        # By then the target is missed, and the figures are those of the jobs that have ended.
        with suppress(TimeoutError):
            wait_for(lambda: is_idle(desk.site), "every verdict", jobs / target, 0.25)
        stored = jobs - unfinished(desk.site)
        elapsed, spent = time.perf_counter() - began, processor_seconds() - before
        ranked = desk.read(lambda db: db.scalar(select(func.sum(Ranking.reference_count))))
    done = Counter(record.read_text().splitlines())
    twice = sum(times > 1 for times in done.values())
    print(f"{workers} workers built, ran and stored {stored} of {jobs} jobs, {stored / elapsed:.1f} a second")
    print(f"{twice} builds or runs were done twice")
    print(f"they got {spent.total() / elapsed:.2f} of {os.cpu_count()} cores")
    print("processor ms for each job:", *(f"{part} {used / (stored or 1) * 1e3:.1f}" for part, used in spent.items()))
    met = (stored, len(done), ranked, twice) == (jobs, 2 * jobs, (1 + contest) * (WARM_UP_JOBS + jobs), 0)
    met &= jobs / elapsed >= target
    print(f"At least {target:g} a second, each done and ranked once: {'yes' if met else 'NO'}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["latency", "fleet"])
    parser.add_argument("--verdicts", type=int, default=40)
    parser.add_argument("--workers", type=int, default=256)
    parser.add_argument("--builders", type=int, default=16)
    parser.add_argument("--jobs", type=int, default=2000)
    parser.add_argument("--job-seconds", type=float, default=2.0)
    parser.add_argument("--contest", action="store_true")
    parser.add_argument("--target", type=float, default=20, help="jobs a second")
    options = parser.parse_args()
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "fleet":
            sizes = options.workers, options.builders, options.jobs
            return int(not fleet(Path(folder), *sizes, options.job_seconds, options.contest, options.target))
        for backend in ("postgres", "sqlite"):
            latency(Path(folder, backend), backend, options.verdicts)
        return 0


if __name__ == "__main__":
    sys.exit(main())
