"""Damage on our own disks is found, and is named as ours."""

import io
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from fastapi import FastAPI
from fastapi.testclient import TestClient
from sqlalchemy import func, select, text

from kerneljudge.api import health
from kerneljudge.cli.main import main
from kerneljudge.contest.arrivals import Reporter
from kerneljudge.contest.backup import back_up
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.judge.builder.compiling.cache import Cache
from tests.worker.desk import Desk


def test_no_changed_byte_of_a_cache_entry_goes_unseen(tmp_path):
    cache = Cache(tmp_path)
    cache.put("key", b"machine code")
    whole = (tmp_path / "key").read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            (tmp_path / "key").write_bytes(damaged)
            assert cache.get("key", bytes) is None
    (tmp_path / "other").write_bytes(whole)
    assert cache.get("other", bytes) is None
    cache.put("key", b"machine code")
    assert cache.get("key", bytes) == b"machine code"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The database of a site with one submission, and its backup."""
    desk = Desk(tmp_path_factory.mktemp("stored"), None)
    with closing(desk.site):
        desk.submit("ada")
        back_up(desk.site, backup := io.BytesIO())
    return SimpleNamespace(file=desk.site.engine.url.database, backup=backup.getvalue())


@pytest.mark.parametrize("start", [0, 8192], ids=["header", "pages"])
def test_a_backup_replaces_a_damaged_database_which_is_kept(stored, tmp_path, start, monkeypatch):
    monkeypatch.setattr("kerneljudge.cli.opening.set_up_logs", lambda *_: None)
    file = shutil.copy(stored.file, tmp_path)
    with open(file, "r+b") as opened:  # noqa: PTH123
        opened.seek(start)
        opened.write(b"\xff" * 200_000)

    def run(*arguments, backup=stored.backup):
        return CliRunner().invoke(main, [*arguments, "--data", tmp_path], input=backup, catch_exceptions=False)

    assert "is damaged" in run("fleet").output
    assert "--replace" in run("restore", "-").output
    assert run("restore", "-", "--replace", backup=stored.backup[:-100]).exit_code == 1
    assert not list(tmp_path.glob("*.damaged-*"))
    assert run("restore", "-", "--replace").exit_code == 0
    assert any(b"\xff" * 200_000 in kept.read_bytes() for kept in tmp_path.glob("*.damaged-*"))
    with closing(Site(Settings(data=tmp_path))) as site, site.reading() as db:
        assert db.scalar(select(func.count(Submission.id))) == 1


def test_a_server_that_could_store_nothing_is_not_ready(stored, tmp_path, monkeypatch):
    shutil.copy(stored.file, tmp_path)
    with closing(Site(Settings(data=tmp_path))) as site:
        health.install(app := FastAPI(), site)
        assert TestClient(app).get("/readyz").status_code == 200
        with monkeypatch.context() as full:
            full.setattr(shutil, "disk_usage", lambda _path: SimpleNamespace(free=100_000))
            assert TestClient(app).get("/readyz").status_code == 503

        with site.writing() as db:
            db.execute(text("CREATE TRIGGER full_disk BEFORE INSERT ON servers BEGIN SELECT RAISE(FAIL, 'full'); END"))
        app.state.reporter = Reporter(site)
        with app.state.reporter:
            answer = TestClient(app).get("/readyz")
        assert (answer.status_code, answer.json()["detail"]) == (503, "The database takes no writes.")
