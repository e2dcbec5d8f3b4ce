"""Settings and the database as a command gets them, with a clear word where either is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from alembic.script.revision import ResolutionError
from alembic.util import CommandError
from pydantic import ValidationError
from sqlalchemy import event
from sqlalchemy.exc import ArgumentError, DatabaseError, OperationalError

from kerneljudge.cli.logs import set_up_logs
from kerneljudge.cli.speaking import Failure, tell
from kerneljudge.contest.database import is_damage
from kerneljudge.contest.queue.broker import BrokerUrlError
from kerneljudge.contest.queue.workers import BoardTakenError
from kerneljudge.contest.schema import NewerSchemaError
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.judge.sandbox import SandboxError
from kerneljudge.judge.text import say
from kerneljudge.worker.settings import WorkerSettings

# A database server that vanished without closing its connections would otherwise be waited for, for many minutes.
POSTGRESQL_TIMEOUTS = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder of the SQLite database.  [default: ~/.local/share/kerneljudge]",
)


@contextmanager
def opened(data: Path | None) -> Iterator[tuple[Site, WorkerSettings]]:
    try:
        settings = WorkerSettings()
        site = Site(Settings() if data is None else Settings(data=data))
    except ValidationError as error:
        raise click.UsageError("\n".join(_faults(error))) from None
    except (ArgumentError, ImportError, ValueError):
        raise click.UsageError(
            tell(say("KERNELJUDGE_DATABASE_URL must look like postgresql://user:password@host/name."))
        ) from None
    except OSError as error:
        raise click.UsageError(tell(say("The data folder cannot be used: $error", error=error))) from None
    set_up_logs(settings)
    if site.engine.dialect.name == "postgresql":
        event.listen(site.engine, "do_connect", _add_timeouts)
    try:
        yield site, settings
    except (BoardTakenError, BrokerUrlError, NewerSchemaError, OSError, SandboxError) as error:
        raise Failure(error) from None
    except CommandError as error:
        if not isinstance(error.__cause__, ResolutionError):
            raise
        raise Failure(NewerSchemaError()) from None
    except OperationalError as error:
        raise click.ClickException(tell(say("The database does not answer: $error", error=error.orig))) from None
    except DatabaseError as error:
        if not is_damage(error):
            raise
        advice = say("`kerneljudge restore BACKUP --replace` puts a backup in its place.")
        raise Failure(
            say("$path is damaged: $error.", path=site.engine.url.database, error=error.orig), advice
        ) from None
    finally:
        site.close()


def _add_timeouts(_dialect: object, _record: object, _arguments: object, options: dict[str, Any]) -> None:
    options.update(POSTGRESQL_TIMEOUTS | options)


def _faults(error: ValidationError) -> Iterator[str]:
    for fault in error.errors():
        yield "".join(f"KERNELJUDGE_{name}: ".upper() for name in fault["loc"]) + fault["msg"]
