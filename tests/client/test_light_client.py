"""The wheel that the site serves, in a Python that has only the wheel's dependencies."""

import html
import io
import re
import subprocess
import sysconfig
import venv
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from sqlalchemy import delete
from starlette.testclient import TestClient

from kerneljudge.cli.main import COMMANDS, LOCAL
from kerneljudge.contest import queue
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.tables.queue import KnownBoard
from kerneljudge.judge.backends.process import ProcessJudge
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.web import light_client
from kerneljudge.web.app import create_pages
from kerneljudge.worker.assignment import Assignment
from tests.client.workers import working

ROOT = Path(__file__).parents[2]
# A command that needs one of these does not start on Windows.
EVERY_COMMAND = """
import sys
sys.modules.update(fcntl=None, resource=None)
from click.testing import CliRunner
from kerneljudge.cli.main import main

for command in sys.argv[1:]:
    print(CliRunner().invoke(main, command.split(), catch_exceptions=False).exit_code)
"""


def dependencies(distribution):
    for requirement in map(Requirement, distribution.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield (needed := metadata.distribution(requirement.name))
            yield from dependencies(needed)


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """Of a new environment. The dependencies are links to this one's, so that no index is needed."""
    venv.create(home := tmp_path_factory.mktemp("light"), symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    zipfile.ZipFile(io.BytesIO(light_client.wheel())).extractall(packages)
    for each in dependencies(metadata.PathDistribution(next(packages.glob("*.dist-info")))):
        for top in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(each.locate_file(top))
    return packages


def python(packages, *arguments, cwd, **environment):
    done = subprocess.run(
        [packages.parents[2] / "bin/python", *arguments], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_page_leads_to_a_wheel_that_is_open_also_on_a_private_site(one_world):
    pages = TestClient(create_pages(one_world.site))
    address = html.unescape(re.search(r"pip install (\S+)", pages.get("/client").text)[1])
    one_world.configure(private=True)
    assert pages.get("/client", follow_redirects=False).is_redirect
    assert pages.get(address).content == light_client.wheel()
    assert light_client.ADDRESS in (ROOT / "docs/evaluations.md").read_text()


def test_every_command_that_talks_to_a_server_works_in_it(packages, tmp_path, one_world, url):
    working_ones = [
        *(f"{name} --help" for name in COMMANDS if name not in LOCAL),
        *("--help", "problem list --remote", "problem get softmax --library", "problem new mine", "leaderboard tanh"),
        *("submit tanh softmax/starters/solution.cu --no-wait", "propose mine softmax/starters/pytorch.py --no-wait"),
    ]
    lacking = [*LOCAL, "problem check mine/", "judge a b --json"]
    login = {"KERNELJUDGE_SERVER": url, "KERNELJUDGE_TOKEN": one_world.organizer.token}
    statuses = python(packages, "-c", EVERY_COMMAND, *working_ones, *lacking, cwd=tmp_path, **login).split()
    expected = dict.fromkeys(working_ones, "0") | dict.fromkeys(lacking, "2")
    assert dict(zip(expected, statuses, strict=True)) == expected
    assert "用法" in python(packages, "-m", "kerneljudge", "--help", cwd=tmp_path, LANG="zh_CN.UTF-8")
    files = (path for top in packages.iterdir() for path in (top, *top.resolve().rglob("*")))
    assert sum(path.stat().st_size for path in files if path.is_file()) < 20e6


def test_where_the_whole_package_is_installed_too_that_one_is_used(packages, tmp_path):
    is_light = ("-c", "from kerneljudge import IS_LIGHT, client; print(IS_LIGHT, client.__file__)")
    (tmp_path / "kerneljudge").mkdir()
    assert python(packages, *is_light, cwd=tmp_path).startswith(f"True {packages}")
    # After the light one on the path, which is the harder order.
    (later := packages / "zz_whole.pth").write_text(str(ROOT))
    try:
        assert python(packages, *is_light, cwd=tmp_path).startswith(f"False {ROOT}")
    finally:
        later.unlink()
    names = zipfile.ZipFile(io.BytesIO(light_client.wheel())).namelist()
    assert all(name.startswith("kerneljudge_client") for name in names)


def test_the_loop_of_the_manual_prints_what_the_manual_says(packages, tmp_path, one_world, url):
    site = one_world.site
    loop, printed = re.search(
        r"```python\n(.*?)```\s*```\n(.*?)```", (ROOT / "docs/evaluations.md").read_text(), re.S
    ).groups()
    with site.writing() as db:
        db.execute(delete(KnownBoard))
        queue.register_board(db, "cpu", cpu_device())

    def work():
        for line in (JobQueue(), JobQueue("cpu")):
            with site.writing() as db:
                job = leases.claim(db, line, worker="test", device_id="test")
                assignment = job and Assignment.load(db, job)
            if assignment:
                outcome = assignment.perform(judge, lambda _: None)
                with site.writing() as db:
                    outcome.store(db, db.get_one(queue.Job, job.id))

    login = {"KERNELJUDGE_SERVER": url, "KERNELJUDGE_TOKEN": one_world.organizer.token}
    weak = "print(client.evaluate(Candidate(reference=REFERENCE, source=generate(''), mode='test')).result.flags)"
    unhardened = f"ANSWERS = iter('x')\nwith Client() as client:\n    {weak}"
    with ProcessJudge("cpu") as judge, working(work):
        *lines, flags = python(packages, "-c", loop + unhardened, cwd=tmp_path, **login).splitlines()
    assert lines == printed.splitlines()
    assert "weak_problem" in flags
