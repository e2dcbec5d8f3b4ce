"""Real services for tests and benchmarks, each on a free port of loopback with a folder of its own."""

import os
import pwd
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
import redis

from kerneljudge.contest.accounts import users
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Role
from tests import needs
from tests.expectations import CASES as CASES

KERNELJUDGE = (sys.executable, "-m", "kerneljudge")


def free_port():
    """From below the range that the kernel hands to clients, so that none takes it while its server restarts."""
    while True:
        port = 20000 + secrets.randbelow(12000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def wait_for(condition, what, seconds=120, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(pause)
    return value


def environment_with(settings):
    """Ours, without any setting that points at the developer's own judge."""
    own = ("KERNELJUDGE_DATA", "KERNELJUDGE_BROKER_URL", "KERNELJUDGE_SECRETS")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    return kept | {name: str(value) for name, value in settings.items()}


def kerneljudge(*arguments, settings=None, check=True, **options):
    environment = environment_with(settings or {})
    command = [*KERNELJUDGE, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, **({"text": True} | options))
    assert not check or done.returncode == 0, done.stderr
    return done


class Process:
    """A program in the background, with its output in a file. Leaving the block stops it."""

    def __init__(self, command, settings=None, **options):
        self._command, self._options = [str(part) for part in command], options
        self.settings = settings or {}
        self.start()

    def start(self):
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        options = {"stdin": subprocess.DEVNULL, "stdout": self._log, "stderr": self._log} | self._options
        self.popen = subprocess.Popen(self._command, env=environment_with(self.settings), **options)

    def output(self):
        return os.pread(self._log.fileno(), 1 << 26, 0).decode(errors="replace")

    def wait_until(self, condition, what):
        def checked():
            assert self.popen.poll() is None, f"{self._command} exited with {self.popen.returncode}:\n{self.output()}"
            return condition()

        return wait_for(checked, what)

    def wait_for_output(self, pattern):
        return self.wait_until(lambda: re.search(pattern, self.output()), pattern)

    def started(self, pattern):
        """For a constructor, which has no block around it yet to stop what never came up."""
        with ExitStack() as stack:
            stack.callback(self.stop, signal.SIGKILL)
            found = self.wait_for_output(pattern)
            stack.pop_all()
        return found

    def descendants(self):
        return psutil.Process(self.popen.pid).children(recursive=True)

    def stop(self, how=signal.SIGINT):
        self.popen.send_signal(how)
        self.popen.send_signal(signal.SIGCONT)
        try:
            return self.popen.wait(60)
        finally:
            self.popen.kill()

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        self.stop()
        if kind is not None:
            print(f"--- {self._command}\n{self.output()[-20000:]}")
        self._log.close()


class Postgres:
    def __init__(self, *options, port=None, user="kerneljudge", password=None):
        self._bin = needs.postgres_folder()
        self.port = port or free_port()
        self._login = (user, password or secrets.token_hex(8))
        self._options = ["listen_addresses=127.0.0.1", "unix_socket_directories=", f"port={self.port}", *options]

    def __enter__(self):
        with ExitStack() as stack:
            # Not under pytest's own folder, which is closed to the user that PostgreSQL runs as when we are root.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="postgres-", dir=self._place())))
            (folder / "password").write_text(self._login[1])
            owner = {"cwd": folder}
            if os.geteuid() == 0:
                nobody = pwd.getpwnam("nobody")
                owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
                for path in (folder, folder / "password"):
                    os.chown(path, nobody.pw_uid, nobody.pw_gid)
            initdb = [self._bin / "initdb", "-D", "data", "-U", self._login[0], "--pwfile=password", "--no-sync"]
            initdb += ["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
            subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **owner)
            command = [self._bin / "postgres", "-D", "data", *(f"--{option}" for option in self._options)]
            self.process = stack.enter_context(Process(command, **owner))
            self.process.wait_until(self._answers, "PostgreSQL")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def url(self, database):
        return f"postgresql://{':'.join(self._login)}@127.0.0.1:{self.port}/{database}"

    def new_database(self, name=None):
        name = name or f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def crash(self, seconds):
        """Stop with no checkpoint, as a power cut does, and come back after a while."""
        self.process.stop(signal.SIGQUIT)
        time.sleep(seconds)
        self.process.start()
        self.process.wait_until(self._answers, "PostgreSQL")

    def _place(self):
        """A database is a thousand small files, so one that need not be durable goes to memory if there is room."""
        return "/dev/shm" if "fsync=off" in self._options and shutil.disk_usage("/dev/shm").free > 4 << 30 else None

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True


class Redis(Process):
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        super().__init__([needs.program("redis-server"), "--bind", "127.0.0.1", "--port", self.port, "--save", ""])
        self.started("Ready to accept")

    def empty(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class Api(httpx.Client):
    """One person's client, with paths under /api/v1."""

    def __init__(self, url, token):
        super().__init__(base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=120)

    def add_problem(self, slug, path):
        """Upload and publish a problem, and wait for its check."""
        form = {"slug": slug, "publish": "true"}
        response = self.post("/problems", data=form, files={"file": (path.name, path.read_bytes())})
        assert response.status_code == 202, response.text
        public = self.base_url.join(f"problems/{slug}")
        wait_for(lambda: httpx.get(public).status_code == 200, f"{slug} to be published", 300, pause=0.2)

    def submit(self, slug, source, *, name="solution.py", headers=None, **form):
        """`source` is a path or a text. Gives the submission's id."""
        file = (source.name, source.read_bytes()) if isinstance(source, Path) else (name, source)
        response = self.post(f"/problems/{slug}/submissions", data=form, files={"file": file}, headers=headers)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def submission(self, number):
        return self.get(f"/submissions/{number}").raise_for_status().json()

    def wait_for_state(self, number, *states):
        def reached():
            submission = self.submission(number)
            assert submission["state"] in (*states, "queued", "building", "running"), submission
            return submission["state"] in states and submission

        return wait_for(reached, f"submission {number} to be {states}", 400, pause=0.1)

    def result(self, number):
        return self.wait_for_state(number, "finished")["result"]


class Server(Process):
    """A real `kerneljudge serve`. `settings` are its environment variables."""

    def __init__(self, data, *arguments, settings=None, port=0, **options):
        settings = {"KERNELJUDGE_DATA": data} | (settings or {})
        super().__init__([*KERNELJUDGE, "serve", "--port", port, *arguments], settings, **options)

    def start(self):
        super().start()
        self.url = self.started(r"kerneljudge is at (http://\S+)")[1]

    def token(self, name, role="contestant"):
        """What `kerneljudge user add` prints, without the seconds that it takes to start."""
        place = {
            "data": self.settings["KERNELJUDGE_DATA"],
            "database_url": self.settings.get("KERNELJUDGE_DATABASE_URL"),
        }
        with closing(Site(Settings(**place))) as site:
            return users.add_user(site, name, Role(role))

    def user(self, name, role="contestant"):
        return Api(self.url, self.token(name, role))


@contextmanager
def backend_settings(name, *postgres_options):
    """The settings of a new, empty installation on "sqlite", or on "postgres" with Redis."""
    if name == "sqlite":
        yield {}
        return
    with Postgres(*postgres_options) as database, Redis() as broker:
        yield {"KERNELJUDGE_DATABASE_URL": database.new_database(), "KERNELJUDGE_BROKER_URL": broker.url}


@pytest.fixture(scope="session")
def postgres():
    with Postgres("fsync=off") as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request):
    """An empty database of each kind. None stands for SQLite in the data folder."""
    return None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
