"""Leaderboards, standings, submitting and storing on PostgreSQL, at full size and at a tenth of it.

    python -m bench.leaderboard [--entrants 10000] [--submissions 100] [--requests 300]

Each entrant has 100 judged submissions to 10 problems of one running contest, so every entrant is on every
leaderboard. Both sizes are served at once and asked in turn, so the machine's load is the same for both. The exit
status is 1 if a target is missed. Rows in brackets have the looser one. Each page of standings is read after a new
result.
"""

import argparse
import random
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, quantiles
from typing import TypeVar

import httpx
import structlog
from sqlalchemy import select, text

from kerneljudge.contest import queue
from kerneljudge.contest.accounts import users
from kerneljudge.contest.database import migrate
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.problems import Problem
from kerneljudge.contest.tables.rankings import Best, Ranking
from kerneljudge.contest.tables.submissions import Submission
from tests.contest.world import GPU, World, accepted, in_minutes
from tests.services import CASES, Postgres, Redis, Server

Answer = TypeVar("Answer")

PROBLEMS = [f"p{number}" for number in range(10)]
WARM_UP = 20
MOST_MILLISECONDS, MOST_RATIO = 50, 2
# For what must go through every entrant or every tier.
MOST_MILLISECONDS_IN_BRACKETS = 100
SOURCE = (CASES / "honest/groupnorm_cuda.py").read_text()

# The rows that the API and the workers would have left. One in four is wrong.
FILL = """
INSERT INTO entrants (id, kind, name, name_key, created_at)
    SELECT 100 + n, 'user', 'user' || n, 'user' || n, now() FROM generate_series(1, {entrants}) n;
INSERT INTO users (id, role, affiliation) SELECT 100 + n, 'contestant', '' FROM generate_series(1, {entrants}) n;
INSERT INTO registrations (contest_id, entrant_id, created_at)
    SELECT contests.id, 100 + n, now() FROM contests, generate_series(1, {entrants}) n;
SET session_replication_role = replica;
SELECT setseed(0);
INSERT INTO submissions (id, job_id, problem_id, version_id, author_id, entrant_id, board, mode, filename, blob,
        received_at, verdict, speedup, time_us, time_low_us, time_high_us, reference_time_us, accuracy, result)
    SELECT n, n, problem, problem, who, who, '{board}', 'ranked', 'solution.py', (SELECT min(digest) FROM blobs),
        now() - interval '30 days' * (1 - n / {submissions}.0), CASE WHEN ok THEN 'accepted' ELSE 'wrong_answer' END,
        CASE WHEN ok THEN 100 / time END, time, time * 0.99, time * 1.01, 100, 5 + 2 * random(),
        '{{"verdict": "accepted", "message": ""}}'
    FROM (SELECT n, 101 + n % {entrants} AS who, 2 + n / {entrants} % 10 AS problem, random() < 0.75 AS ok,
        10 * exp(4 * random()) AS time FROM generate_series(1, {submissions}) n) drawn;
INSERT INTO jobs (id, kind, submission_id, problem_version_id, entrant, share, board, mode, state, stage,
        build_requests, attempt, judge_errors, lost_leases, device_seconds, created_at, finished_at)
    SELECT id, 'judge', id, version_id, 'user:' || entrant_id, 'user:' || entrant_id, board, mode, 'finished', 'run',
        '[]', 2, 0, 0, 3, received_at, received_at FROM submissions;
SELECT setval('submissions_id_seq', {submissions}), setval('jobs_id_seq', {submissions});
RESET session_replication_role;
ANALYZE;
"""


@dataclass
class Installation:
    site: Site
    entrants: int
    http: httpx.Client
    tokens: list[str]
    milliseconds: dict[str, list[float]] = field(default_factory=dict)

    def timed(self, name: str, action: Callable[[], Answer]) -> Answer:
        start = time.perf_counter()
        answer = action()
        self.milliseconds.setdefault(name, []).append(1000 * (time.perf_counter() - start))
        return answer

    def request(self, name: str, method: str, path: str, **options: object) -> httpx.Response:
        headers = {"Authorization": f"Bearer {random.choice(self.tokens)}"}
        return self.timed(name, lambda: self.http.request(method, path, headers=headers, **options)).raise_for_status()

    def go_round(self) -> None:
        path = f"/problems/{random.choice(PROBLEMS)}"
        anywhere = {"page": random.randint(1, self.entrants // 100), "sort": random.choice(["speedup", "accuracy"])}
        for name, query in (("leaderboard, first page", {}), ("leaderboard, any page", anywhere | {"contest": "cup"})):
            board = self.request(name, "GET", f"{path}/leaderboard", params=query).json()
            assert board["entries"] and board["total"] >= 0.99 * self.entrants
        file = ("solution.py", f"{SOURCE}# {random.random()}")
        sent = self.request("submit", "POST", f"{path}/submissions", files={"file": file}).json()
        name, factor = random.choice([("a personal best", random.uniform(0.5, 1)), ("a slower result", 2)])
        time_us = factor * self.best_us(sent["id"])
        self.timed(f"(storing {name})", lambda: self.finish(sent["id"], time_us))
        page = {"page": anywhere["page"]}
        standings = self.request("(standings, any page)", "GET", "/contests/cup/standings", params=page).json()
        assert len(standings["entries"]) == 100 and standings["total"] == self.entrants

    def best_us(self, submission_id: int) -> float:
        """Of its entrant, on its problem."""
        with self.site.reading() as db:
            sent = db.get_one(Submission, submission_id)
            own = select(Best.time_us).filter_by(entrant_id=sent.entrant_id).join(Ranking)
            return db.scalar(own.where(Ranking.problem_id == sent.problem_id)) or 100

    def finish(self, submission_id: int, time_us: float) -> None:
        with self.site.writing() as db:
            leases.finish(db, queue.latest_job(db, submission_id), accepted(time_us, noise=0.01))


def install(stack: ExitStack, database: Postgres, broker: Redis, entrants: int, each: int) -> Installation:
    data, url = Path(stack.enter_context(tempfile.TemporaryDirectory())), database.new_database()
    site = stack.enter_context(closing(Site(Settings(data=data, database_url=url))))
    migrate(site.engine)
    with World(site) as world:
        for slug in PROBLEMS:
            world.add_problem(slug)
        world.organizer.create_contest(problems=PROBLEMS, starts_at=in_minutes(-(10**5)), quota_seconds=3600)
    with site.writing() as db:
        script = FILL.format(entrants=entrants, submissions=entrants * each, board=GPU)
        for statement in script.split(";")[:-1]:
            db.execute(text(statement))
    start = time.perf_counter()
    for slug in PROBLEMS:
        with site.writing() as db:
            updating.rebuild(db, db.scalars(select(Problem.id).filter_by(slug=slug)).all())
    print(f"{entrants} entrants: rebuilding one problem's rankings takes {(time.perf_counter() - start) / 10:.1f} s")
    with site.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
        connection.execute(text("VACUUM ANALYZE"))
        connection.execute(text("CHECKPOINT"))
    tokens = [users.add_token(site, f"user{number}") for number in random.sample(range(1, entrants + 1), 100)]
    settings = {"KERNELJUDGE_DATABASE_URL": url, "KERNELJUDGE_BROKER_URL": broker.url}
    server = stack.enter_context(Server(data, "--only-http", settings=settings))
    http = stack.enter_context(httpx.Client(base_url=f"{server.url}/api/v1", timeout=60))
    http.get("/contests/cup").raise_for_status()
    seconds = http.get("/contests/cup/standings").raise_for_status().elapsed.total_seconds()
    print(f"{entrants} entrants: a new server's first page of standings takes {seconds:.2f} s")
    return Installation(site, entrants, http, tokens)


def report(small: Installation, large: Installation) -> bool:
    print(f"\n{'ms':26}{'median':>8}{'p95':>8}{'median at 1/10':>16}{'p95 at 1/10':>13}{'p95 ratio':>11}")
    met = True
    for name in sorted(large.milliseconds, reverse=True):
        full, tenth = (each.milliseconds[name] for each in (large, small))
        p95, p95_tenth = (quantiles(times, n=20)[-1] for times in (full, tenth))
        print(f"{name:26}{median(full):8.1f}{p95:8.1f}{median(tenth):16.1f}{p95_tenth:13.1f}{p95 / p95_tenth:11.2f}")
        if name.startswith("("):
            met &= p95 < MOST_MILLISECONDS_IN_BRACKETS
        else:
            met &= p95 < MOST_MILLISECONDS and p95 <= MOST_RATIO * p95_tenth
    print(f"Under {MOST_MILLISECONDS} ms and at most {MOST_RATIO} times the tenth,", end=" ")
    print(f"or in brackets under {MOST_MILLISECONDS_IN_BRACKETS} ms: {'yes' if met else 'NO'}")
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--entrants", type=int, default=10_000, help="a multiple of 1000")
    parser.add_argument("--submissions", type=int, default=100, help="of each entrant, at least 40")
    parser.add_argument("--requests", type=int, default=300, help="of each kind, at each size")
    arguments = parser.parse_args()
    random.seed(0)
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    with ExitStack() as stack:
        database, broker = stack.enter_context(Postgres("max_wal_size=4GB")), stack.enter_context(Redis())
        counts = arguments.entrants // 10, arguments.entrants
        sizes = [install(stack, database, broker, count, arguments.submissions) for count in counts]
        for number in range(WARM_UP + arguments.requests):
            for installation in sizes:
                if number == WARM_UP:
                    installation.milliseconds.clear()
                installation.go_round()
        return 0 if report(*sizes) else 1


if __name__ == "__main__":
    sys.exit(main())
