"""Whether the database's tables are those of this release."""

from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from kerneljudge import __version__
from kerneljudge.contest.database import alembic_config
from kerneljudge.judge.text import say


class NewerSchemaError(Exception):
    def __init__(self) -> None:
        super().__init__(
            say("These tables come from a release newer than $release. Upgrade kerneljudge.", release=__version__)
        )


def revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def require_known(connection: Connection, wanted: str | None) -> None:
    known = {script.revision for script in _scripts(connection).walk_revisions()}
    if wanted is not None and wanted not in known:
        raise NewerSchemaError


def is_current(connection: Connection) -> bool:
    found = revision(connection)
    require_known(connection, found)
    return found == _scripts(connection).get_current_head()


def _scripts(connection: Connection) -> ScriptDirectory:
    return ScriptDirectory.from_config(alembic_config(connection))
