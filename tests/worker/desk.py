"""A site with a real database, where the test itself does the workers' part."""

from functools import cache

from kerneljudge.contest import queue
from kerneljudge.contest.accounts import tokens, users
from kerneljudge.contest.database import migrate
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.dispatch.leases import Lease
from kerneljudge.contest.problems.library import add_trusted
from kerneljudge.contest.queue import Job, workers
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions import intake
from kerneljudge.contest.tables.base import Base
from kerneljudge.contest.tables.queue import WorkerState
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.problem import load_problem
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.text import say
from tests.worker.sources import PROBLEM, solution

H100 = Device(
    kind=DeviceKind.CUDA, name="NVIDIA H100 80GB HBM3", memory_bytes=80 << 30, capability=(9, 0), uuid="GPU-0"
)
BUILD, RUN = JobQueue(), JobQueue("h100-sxm")
TIMES = {"speedup": 2.0, "time_us": 10.0, "reference_time_us": 20.0, "accuracy": 7.0}
ACCEPTED = Result.of(Verdict.ACCEPTED, say("Accepted."), device_seconds=3.0, **TIMES)


class Desk:
    def __init__(self, folder, database_url, **settings):
        self.site = Site(Settings(data=folder, database_url=database_url, **settings))
        migrate(self.site.engine)
        self.clear()

    def clear(self):
        """As new, for less than migrating and compiling every query again would cost."""
        self.viewer = cache(lambda name: tokens.authenticate(self.site, users.add_user(self.site, name)))
        with self.site.writing() as db:
            for table in reversed(Base.metadata.sorted_tables):
                db.execute(table.delete())
            add_trusted(db, load_problem(PROBLEM))
            for device in (H100, cpu_device()):
                queue.register_board(db, device.board, device)

    def submit(self, name, source=None, board="h100-sxm", **options):
        content = (source or solution()).encode()
        view = intake.submit(self.site, self.viewer(name), PROBLEM, "solution.py", content, board=board, **options)
        return self.read(queue.latest_job, view.id)

    def enqueue(self, like, count=1, kind=queue.JobKind.JUDGE, **options):
        """More jobs like one, without the cost of submitting each."""
        same = {name: getattr(like, name) for name in ("problem_version_id", "board", "entrant", "submission_id")}
        with self.site.writing() as db:
            return [queue.enqueue(db, kind, **same, **options) for _ in range(count)]

    def read(self, function, *arguments, **options):
        with self.site.reading() as db:
            return function(db, *arguments, **options)

    def write(self, function, *arguments, **options):
        with self.site.writing() as db:
            return function(db, *arguments, **options)

    def fresh(self, job):
        return self.read(lambda db: db.get_one(Job, job.id))

    def result(self, job):
        return self.read(lambda db: db.get_one(Submission, job.submission_id).result)

    def status(self, job):
        return self.read(queue.status, self.fresh(job))

    def claim(self, line, device="GPU-0"):
        return self.write(leases.claim, line, worker=device, device_id=device)

    def end(self, job, action, *arguments):
        """As the attempt that claimed `job`. False if its lease no longer holds."""
        with self.site.writing() as db:
            if held := leases.held(db, Lease(job.id, job.attempt)):
                action(db, held, *arguments)
            return held is not None

    def build_all(self):
        with self.site.writing() as db:
            while job := leases.claim(db, BUILD, worker="builder", device_id="builder"):
                leases.finish_build(db, job, b"built")

    def beat(self, name, line, state=WorkerState.READY, **fields):
        beat = workers.Beat(
            name=name, stage=line.stage, board=line.board, device_id=name, version="0", state=state, **fields
        )
        self.write(workers.beat, beat)
