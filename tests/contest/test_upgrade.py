"""What release 0.1.0 stored opens whole, and gives the answers that it gave.

`released/backup.zip` is that release's backup of a made-up contest, and `released/answers.json` its own leaderboard
and its standings under each rule.
"""

import json
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest
from alembic import command
from sqlalchemy import select, text, update

from kerneljudge.contest import audit, backup, queue
from kerneljudge.contest.database import alembic_config, migrate
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.paging import Paging
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.ranking.leaderboards import get_leaderboard
from kerneljudge.contest.ranking.standings import get_standings, ranked
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Role
from kerneljudge.contest.tables.contests import Contest, RegisteredMember, Rule
from kerneljudge.contest.tables.problems import Problem
from kerneljudge.contest.viewer import ANONYMOUS, Viewer
from tests.contest.world import GPU, accepted

RELEASED = Path(__file__).parent / "released"


def read(content):
    """The last digit of a logarithm depends on the machine."""
    return json.loads(content, parse_float=lambda figure: f"{float(figure):.12g}")


def answers(site):
    found = {"leaderboard": get_leaderboard(site, ANONYMOUS, "tanh", board=GPU, contest="cup").entries}
    for rule in Rule:
        with site.writing() as db:
            db.execute(update(Contest).values(rule=rule))
        found[rule] = get_standings(site, ANONYMOUS, "cup", None).entries
        pages = [get_standings(site, ANONYMOUS, "cup", Paging(page, 5)).entries for page in (1, 2, 3)]
        assert [entry for page in pages for entry in page] == found[rule] == ranked(found[rule][::-1], rule)
    return read(msgspec.json.encode(found))


@contextmanager
def released_database(site):
    with zipfile.ZipFile(RELEASED / "backup.zip") as archive, site.engine.begin() as connection:
        command.upgrade(alembic_config(connection), "0001")
        backup._load(
            connection, archive, msgspec.json.decode(archive.read(backup.MANIFEST), type=backup.BackupManifest)
        )
        yield connection


def upgrade_in_place(site):
    with released_database(site):
        pass
    migrate(site.engine)


def restore(site):
    with (RELEASED / "backup.zip").open("rb") as file:
        assert backup.restore(site, file).revision == "0001"


@pytest.mark.parametrize("bring_over", [upgrade_in_place, restore])
def test_a_contest_of_the_first_release_reads_the_same_and_goes_on(bring_over, tmp_path, database_url):
    expected = read((RELEASED / "answers.json").read_bytes())
    for rule in Rule:
        # The one field that is new since.
        expected[rule] = [row | {"review_points": "0"} for row in expected[rule]]
    with closing(Site(Settings(data=tmp_path, database_url=database_url))) as site:
        bring_over(site)
        assert answers(site) == expected
        with site.writing() as db:
            updating.rebuild(db, db.scalars(select(Problem.id)).all())
        assert answers(site) == expected

        with site.writing() as db:
            leases.finish(db, db.scalars(select(queue.Job).filter_by(state="queued")).one(), accepted(1))
        leader = get_leaderboard(site, ANONYMOUS, "tanh", contest="cup").entries[0]
        assert (leader.user, leader.time_us) == ("ada", 1)


def test_an_upgrade_finds_who_competed_in_a_team_and_whose_submission_was_disqualified(tmp_path, database_url):
    """The team takes over the submissions of one user, who has left it. Of two members, one joined after the end."""
    with closing(Site(Settings(data=tmp_path, database_url=database_url))) as site:
        with released_database(site) as connection:
            left, stayed, late = connection.execute(
                text("SELECT entrant_id FROM registrations ORDER BY 1 LIMIT 3")
            ).scalars()
            for statement in [
                "INSERT INTO entrants (id, kind, name, name_key, created_at) "
                "SELECT 99, 'team', '红队', '红队', starts_at FROM contests",
                "INSERT INTO teams (id, join_code) VALUES (99, 'code')",
                "UPDATE contests SET ends_at = (SELECT MAX(received_at) FROM submissions)",
                f"UPDATE registrations SET entrant_id = 99 WHERE entrant_id = {left}",
                f"UPDATE submissions SET entrant_id = 99 WHERE entrant_id = {left}",
                f"UPDATE users SET team_id = 99, joined_team_at = (SELECT starts_at FROM contests) WHERE id = {stayed}",
                f"UPDATE users SET team_id = 99, joined_team_at = (SELECT ends_at FROM contests) WHERE id = {late}",
                "UPDATE audit_events SET action = 'submission.disqualify', details = '{\"reason\": \"Copied\"}', "
                "subject = (SELECT CAST(MIN(id) AS TEXT) FROM submissions WHERE entrant_id = 99) WHERE id = 1",
            ]:
                connection.execute(text(statement))
        migrate(site.engine)

        with site.reading() as db:
            assert db.scalars(select(RegisteredMember.user_id).order_by(RegisteredMember.joined_at)).all() == [
                stayed,
                left,
            ]
        (entry,) = audit.list_entries(site, Viewer(id=1, role=Role.ADMIN), search="红队 copied").items
        assert entry.details.keys() == {"entrant", "problem", "reason"}
