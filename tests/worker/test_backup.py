import io
import zipfile
from dataclasses import replace

import pytest
from sqlalchemy import select, text

from kerneljudge.contest.backup import BackupError, back_up, restore
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.evaluations.intake import evaluate_batch
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Role
from kerneljudge.contest.tables.base import Base
from kerneljudge.contest.tables.submissions import Submission
from tests.contest.world import REFERENCE
from tests.services import kerneljudge
from tests.worker.desk import ACCEPTED, RUN, Desk
from tests.worker.sources import solution


@pytest.fixture
def desk(tmp_path, database_url):
    """Its own, since a restore replaces the tables."""
    desk = Desk(tmp_path, database_url)
    yield desk
    desk.site.close()


def contents(site):
    tables = [table for table in Base.metadata.sorted_tables if table.name not in ("artifacts", "workers")]
    with site.reading() as db:
        rows = {table.name: db.execute(select(table).order_by(*table.primary_key)).all() for table in tables}
        return rows | {"unjudged": db.scalars(select(Submission.id).where(Submission.result.is_(None))).all()}


def fill(desk):
    desk.submit("李雷", solution(top="# 向量加法"))
    desk.submit("ada")
    desk.build_all()
    desk.end(desk.claim(RUN), leases.finish, ACCEPTED)
    organizer = replace(desk.viewer("ada"), role=Role.ORGANIZER)
    evaluate_batch(desk.site, organizer, [{"reference": REFERENCE.decode(), "source": "# 向量"}, "refused"])


def backup_of(site):
    back_up(site, file := io.BytesIO())
    return file


def test_a_backup_restores_whole_on_either_database(desk, postgres, tmp_path):
    fill(desk)
    file = backup_of(desk.site)
    for name, url in (("sqlite", None), ("postgres", postgres.new_database())):
        other = Desk(tmp_path / name, url)
        restore(other.site, file)
        assert contents(other.site) == contents(desk.site)
        assert other.submit("newcomer").id == 4
        other.site.close()


def test_restoring_loses_nothing_by_accident(desk):
    fill(desk)
    file = backup_of(desk.site)
    earlier = contents(desk.site)
    desk.submit("later")
    later = contents(desk.site)
    with pytest.raises(BackupError, match="has accounts"):
        restore(desk.site, file)
    with zipfile.ZipFile(file) as whole, zipfile.ZipFile(emptied := io.BytesIO(), "w") as archive:
        for name in whole.namelist():
            archive.writestr(name, b"" if name == "jobs.msgpack" else whole.read(name))
    for damaged in (emptied, io.BytesIO(file.getvalue()[:-50])):
        with pytest.raises(BackupError, match="damaged"):
            restore(desk.site, damaged, replace=True)
    assert contents(desk.site) == later
    restore(desk.site, file, replace=True)
    assert contents(desk.site) == earlier


def test_commands_work_with_files_and_pipes(tmp_path):
    desk = Desk(tmp_path / "old", None)
    fill(desk)
    file = tmp_path / "备份.zip"
    kerneljudge("backup", file, "--data", tmp_path / "old")
    assert file.stat().st_mode & 0o077 == 0
    assert "2 accounts and 2 submissions" in kerneljudge("restore", file, "--data", tmp_path / "new").stdout
    piped = kerneljudge("backup", "-", "--data", tmp_path / "new", text=False).stdout
    kerneljudge("restore", "-", "--data", tmp_path / "newer", text=False, input=piped)
    assert contents(Site(Settings(data=tmp_path / "newer"))) == contents(desk.site)

    before = file.read_bytes()
    assert "no tables" in kerneljudge("backup", file, "--data", tmp_path / "mistyped", check=False).stderr
    assert file.read_bytes() == before


def test_an_older_release_refuses_newer_tables_and_can_restore_over_them(tmp_path):
    desk = Desk(tmp_path, None)
    file = backup_of(desk.site)
    desk.write(lambda db: db.execute(text("UPDATE alembic_version SET version_num = 'future'")))
    for command in ("migrate", "sweeper"):
        assert "Upgrade kerneljudge" in kerneljudge(command, "--data", tmp_path, check=False).stderr
    restore(desk.site, file, replace=True)
    assert desk.submit("ada").id == 1
