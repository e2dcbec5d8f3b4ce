"""A site with its real API, database and queue. The test plays only the worker, and so names each result."""

import socket
import threading
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest
import uvicorn
from argon2 import PasswordHasher
from argon2.profiles import CHEAPEST
from fastapi.testclient import TestClient

from kerneljudge.api.app import PREFIX, create_app
from kerneljudge.contest import judging, queue
from kerneljudge.contest.accounts import hashing, tokens, users
from kerneljudge.contest.database import migrate
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.problems.library import add_trusted
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Role
from kerneljudge.contest.tables.base import Base
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.problem import problem_from_files
from kerneljudge.judge.problem.findings import Finding, Reason
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.text import say
from kerneljudge.judge.validation.report import ProblemReport

GPU = "h100-sxm"
REFERENCE = b"""import torch

size = 4096


class Model(torch.nn.Module):
    def forward(self, x):
        return torch.tanh(x) * 3


def get_inputs():
    return [torch.randn(size)]


def get_init_inputs():
    return []
"""


def in_minutes(minutes):
    return (datetime.now(UTC) + timedelta(minutes=minutes)).isoformat()


def accepted(time_us, *, reference=100.0, noise=0.0, accuracy=7.0, **fields):
    return Result.of(
        Verdict.ACCEPTED,
        say("Accepted."),
        speedup=reference / time_us,
        speedup_interval=(reference / time_us / (1 + noise), reference / time_us * (1 + noise)),
        time_us=time_us,
        time_interval_us=(time_us / (1 + noise), time_us * (1 + noise)),
        reference_time_us=reference,
        accuracy=accuracy,
        **({"device_seconds": 1.0} | fields),
    )


WRONG = Result.of(Verdict.WRONG_ANSWER, say("Wrong."), device_seconds=1.0)
JUDGE_ERROR = Result.of(Verdict.JUDGE_ERROR, say("The control was off."), device_seconds=1.0)


class Caller:
    """One person. A call gives the JSON answer, and fails the test unless it has the status in `expect`, or a 2xx."""

    def __init__(self, http, token=None, name=None):
        self.http, self.token, self.name = http, token, name

    def request(self, method, path, headers=None, **options):
        signed = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        return self.http.request(method, PREFIX + path, headers=signed | (headers or {}), **options)

    def call(self, method, path, expect=None, **options):
        response = self.request(method, path, **options)
        assert response.status_code == expect if expect else response.is_success, (response.status_code, response.text)
        return response.json() if response.content else None

    def get(self, path, expect=None, **query):
        return self.call("GET", path, expect, params=query)

    def post(self, path, expect=None, /, **body):
        return self.call("POST", path, expect, json=body)

    def put(self, path, expect=None, /, **body):
        return self.call("PUT", path, expect, json=body)

    def delete(self, path, expect=None):
        return self.call("DELETE", path, expect)

    def submit(self, slug="tanh", source="pass", *, name="solution.py", expect=None, key=None, **form):
        """Gives the id, or the reason for a refusal that is expected."""
        options = {"data": form, "files": {"file": (name, source)}, "headers": {"Idempotency-Key": key} if key else {}}
        return self.call("POST", f"/problems/{slug}/submissions", expect, **options)["detail" if expect else "id"]

    def upload(self, slug, content=REFERENCE, *, name="reference.py", expect=None, **form):
        return self.call("POST", "/problems", expect, data={"slug": slug, **form}, files={"file": (name, content)})

    def propose(self, slug, problem=REFERENCE, solution="pass", *, expect=None, **form):
        files = {"problem": ("reference.py", problem), "solution": ("solution.py", solution)}
        return self.call("POST", "/contributions", expect, data={"slug": slug, **form}, files=files)

    def create_contest(self, slug="cup", problems=("tanh",), *, expect=None, **plan):
        plan = {"title": "The Cup", "starts_at": in_minutes(-60), "ends_at": in_minutes(60)} | plan
        return self.post("/contests", expect, slug=slug, problems=[{"slug": each} for each in problems], **plan)

    def change_contest(self, slug="cup", *, expect=None, **changes):
        return self.put(f"/contests/{slug}", expect, **(self.get(f"/contests/{slug}") | changes))

    def register(self, slug="cup", expect=None):
        return self.put(f"/contests/{slug}/registration", expect)

    def ranks(self, slug="tanh", **query):
        return [
            (entry["rank"], entry["user"]) for entry in self.get(f"/problems/{slug}/leaderboard", **query)["entries"]
        ]

    def scores(self, slug="cup"):
        return [(row["rank"], row["user"], row["score"]) for row in self.get(f"/contests/{slug}/standings")["entries"]]


@cache
def _application():
    """Building the routes takes longer than most tests do, so they share them."""
    return create_app(None)


class World:
    def __init__(self, site):
        self.site, self._settings = site, site.settings
        with site.writing() as db:
            for table in reversed(Base.metadata.sorted_tables):
                db.execute(table.delete())
        self.app = _application()
        self.app.state.site = self.site
        self.http = TestClient(self.app)
        self.anonymous = Caller(self.http)
        self.admin = self.user("admin", Role.ADMIN)
        self.organizer = self.user("organizer", Role.ORGANIZER)
        with self.site.writing() as db:
            queue.register_board(db, GPU, Device(kind=DeviceKind.CUDA, name="H100", memory_bytes=1, capability=(9, 0)))
            queue.register_board(db, "cpu", Device(kind=DeviceKind.CPU, name="Xeon", memory_bytes=1))
        self.add_problem("tanh")

    def __enter__(self):
        self.http.__enter__()
        return self

    def __exit__(self, *error):
        self.http.__exit__(*error)
        self.site.settings = self._settings

    @contextmanager
    def served(self, app=None):
        """On a real socket, for clients that need one. Gives its address."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            server = uvicorn.Server(uvicorn.Config(app or self.app, log_config=None))
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.should_exit = True
                thread.join()

    def configure(self, **settings):
        self.site.settings = Settings(**(self.site.settings.model_dump() | settings))

    def user(self, name, role=Role.CONTESTANT):
        return Caller(self.http, users.add_user(self.site, name, role), name)

    def users(self, *names):
        return [self.user(name) for name in names]

    def viewer(self, caller):
        return tokens.authenticate(self.site, caller.token)

    def add_problem(self, slug, files=None):
        with self.site.writing() as db:
            add_trusted(db, problem_from_files(slug, files or {"reference.py": REFERENCE}))

    def open_jobs(self, kind):
        with self.site.reading() as db:
            return db.query(queue.Job).filter_by(kind=kind, finished_at=None).order_by(queue.Job.id).all()

    def finish(self, job_id, result):
        """As often as the queue asks: it tries a fault of the judge again."""
        with self.site.writing() as db:
            job = db.get_one(queue.Job, job_id, with_for_update=True)
            while job.finished_at is None:
                leases.finish(db, job, result)

    def judge(self, submission_id, result):
        with self.site.reading() as db:
            job_id = db.get_one(Submission, submission_id).job_id
        self.finish(job_id, result)
        return submission_id

    def solve(self, caller, time_us, slug="tanh", source="pass", board=GPU, **figures):
        return self.judge(caller.submit(slug, source, board=board), accepted(time_us, **figures))

    def run_again(self, kind, results):
        """End the open jobs of a kind with the results for their submissions' ids, which must be exactly those."""
        jobs = self.open_jobs(kind)
        assert sorted(job.submission_id for job in jobs) == sorted(results)
        for job in jobs:
            self.finish(job.id, results[job.submission_id])

    def check(self, sound=True, **fields):
        """End the oldest open check."""
        job = self.open_jobs(queue.JobKind.CHECK)[0]
        refusals = () if sound else (Finding(reason=Reason.ZEROS_PASS, text=say("Zeros pass.")),)
        with self.site.writing() as db:
            version = db.get_one(ProblemVersion, job.problem_version_id)
            report = ProblemReport(
                problem="", version=version.digest, board="as-the-device-is-named", refusals=refusals, **fields
            )
            job = db.get_one(queue.Job, job.id)
            job.claimed_at = job.created_at
            leases.finish_check(db, job, report)

    def set_receipts(self, when):
        """Of every submission so far."""
        with self.site.writing() as db:
            db.query(Submission).update({"received_at": datetime.fromisoformat(when)})
            updating.rebuild(db, [problem.id for problem in db.query(Problem)])

    def settle(self):
        judging.settle_contests(self.site)


def _migrated(folders, database_url=None):
    """Tests share it and empty it, because migrating and compiling the queries would be most of their time."""
    site = Site(Settings(data=folders.mktemp("site"), database_url=database_url))
    with closing(site), pytest.MonkeyPatch.context() as patch:
        # A hash is slow on purpose. The tests of a real server keep it so.
        patch.setattr(hashing, "_hasher", PasswordHasher.from_parameters(CHEAPEST))
        migrate(site.engine)
        yield site


@pytest.fixture(scope="session")
def sqlite_site(tmp_path_factory):
    yield from _migrated(tmp_path_factory)


@pytest.fixture(scope="session")
def postgres_site(tmp_path_factory, postgres):
    yield from _migrated(tmp_path_factory, postgres.new_database())


@pytest.fixture(params=["sqlite", "postgres"])
def world(request):
    """On each database."""
    with World(request.getfixturevalue(f"{request.param}_site")) as made:
        yield made


@pytest.fixture
def one_world(sqlite_site):
    """For a test of something that the kind of database cannot change."""
    with World(sqlite_site) as made:
        yield made
