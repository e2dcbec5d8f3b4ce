"""The site of `bench.rush`: a running contest, and a worker that invents its results.

The Python of the release under test runs this file, so it uses only names that the first release had.
It prints the entrants' secrets, and works until its input closes. A line of input moves the end of the contest.
"""

import json
import random
import select
import sys
from datetime import UTC, datetime, timedelta

import structlog
from sqlalchemy import update

from kerneljudge.contest import queue
from kerneljudge.contest.accounts import tokens, users
from kerneljudge.contest.contests import planning, registrations
from kerneljudge.contest.database import migrate
from kerneljudge.contest.problems.library import load_library
from kerneljudge.contest.queue import leases, workers
from kerneljudge.contest.queue.lines import Line
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions import intake
from kerneljudge.contest.tables.accounts import Role, TokenKind, User
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.text import say

PROBLEMS = ("groupnorm", "softmax")
GPU = Device(kind=DeviceKind.CUDA, name="NVIDIA H100 80GB HBM3", memory_bytes=80 << 30, capability=(9, 0))


def work(site: Site) -> None:
    """Build one job and run one."""
    for line in (Line(), Line(GPU.board)):
        name = line.name
        beat = workers.Beat(name=name, stage=line.stage, board=line.board, device_id=name, version="0", state="ready")
        with site.writing() as db:
            workers.beat(db, beat)
            job = leases.claim(db, line, worker=name, device_id=name)
            if job and line.board is None:
                leases.finish_build(db, job, b"built")
            elif job:
                time_us = random.uniform(10, 100)
                figures = {"time_us": time_us, "reference_time_us": 100.0, "speedup": 100 / time_us, "accuracy": 7.0}
                leases.finish(db, job, Result.of(Verdict.ACCEPTED, say("Accepted."), **figures))


def fill(site: Site, entrants: int) -> list[dict[str, str]]:
    """Everyone has a result on one of the problems."""
    migrate(site.engine)
    load_library(site)
    with site.writing() as db:
        queue.register_board(db, GPU.board, GPU)
    organizer = tokens.authenticate(site, users.add_user(site, "organizer", Role.ORGANIZER))
    hours = {"starts_at": datetime.now(UTC) - timedelta(hours=1), "ends_at": datetime.now(UTC) + timedelta(hours=1)}
    problems = tuple(planning.PlannedProblem(slug=slug) for slug in PROBLEMS)
    planning.create_contest(site, organizer, planning.Plan(slug="cup", title="Cup", problems=problems, **hours))
    people = []
    for number in range(entrants):
        viewer = tokens.authenticate(site, token := users.add_user(site, f"user{number}"))
        registrations.register(site, viewer, "cup")
        intake.submit(site, viewer, PROBLEMS[number % 2], "solution.py", b"pass")
        work(site)
        with site.writing() as db:
            session = tokens.issue(db, db.get_one(User, viewer.id), TokenKind.SESSION).token
        people.append({"token": token, "session": session})
    return people


def main() -> None:
    entrants, results_a_second = int(sys.argv[1]), float(sys.argv[2])
    random.seed(0)
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    site = Site(Settings())
    print(json.dumps(fill(site, entrants)), flush=True)
    while True:
        if not select.select([sys.stdin], [], [], 1 / results_a_second)[0]:
            work(site)
        elif line := sys.stdin.readline().strip():
            with site.writing() as db:
                db.execute(update(Contest).values(ends_at=datetime.fromisoformat(line)))
            print("set", flush=True)
        else:
            return


if __name__ == "__main__":
    main()
