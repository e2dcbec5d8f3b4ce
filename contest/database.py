"""Connections, transactions and migrations, the same on SQLite and PostgreSQL."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection as SqliteConnection

from alembic import command
from alembic.config import Config
from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, String, bindparam, create_engine, event, func, make_url, select
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import DatabaseError, InvalidatePoolError, OperationalError, TimeoutError
from sqlalchemy.orm import Session
from sqlalchemy.pool import ConnectionPoolEntry

from kerneljudge.contest.settings import Settings
from kerneljudge.contest.tables.base import set_clock

SQLITE_BUSY_SECONDS = 60
# In this time SQLite asks for a lock seven times. Left to itself, it would slow down to ten times a second.
SQLITE_TRY_MILLISECONDS = 50
# A server takes longer than this to restart.
TRUSTED_SECONDS = 0.25
CLOCK_SECONDS = 1.0
MIGRATION_LOCK = int.from_bytes(b"kjudge")
# The database is away, full or too busy. No request is at fault.
OUTAGES = (OperationalError, TimeoutError)

_pinging = ContextVar("pinging", default=True)
_KEY = func.hashtextextended(bindparam("key", type_=String), 0)
_LOCK = select(func.pg_advisory_xact_lock(_KEY))
_SHARED_LOCK = select(func.pg_advisory_xact_lock_shared(_KEY))


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        settings.data.mkdir(parents=True, exist_ok=True, mode=0o700)
        return URL.create("sqlite", database=str(settings.data.resolve() / "kerneljudge.sqlite"))
    url = make_url(settings.database_url)
    return url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url


def open_engine(settings: Settings) -> Engine:
    """An engine whose transactions may write. On SQLite they take turns, across processes too."""
    url = database_url(settings)
    if url.get_backend_name() != "sqlite":
        # The connection used last has the statements prepared.
        engine = create_engine(url, pool_size=5, max_overflow=15, pool_use_lifo=True, hide_parameters=True)
        _ping_after_a_rest(engine)
        _follow_the_clock(engine)
        return engine
    engine = create_engine(url, connect_args={"timeout": SQLITE_BUSY_SECONDS}, max_overflow=-1, hide_parameters=True)
    event.listen(engine, "connect", _set_up_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def read_only(engine: Engine) -> Engine:
    """The same connections, for transactions that see one snapshot and wait for no writer."""
    if engine.dialect.name == "sqlite":
        return engine.execution_options(sqlite_read_only=True)
    return engine.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)


@contextmanager
def without_pings() -> Iterator[None]:
    """For a thread that tries again anyway when a connection proves dead."""
    token = _pinging.set(False)
    try:
        yield
    finally:
        _pinging.reset(token)


def take_turns(db: Session, *keys: str) -> None:
    """Wait for every other transaction that has named one of these keys. SQLite's writers take turns anyway."""
    if db.get_bind().dialect.name == "postgresql":
        for key in sorted(keys):
            db.execute(_LOCK, {"key": key})


def share_turn(db: Session, key: str) -> None:
    """Wait only for transactions that have named the key to `take_turns`, and keep those waiting.

    It does not flush, so changes that are pending are written under the lock.
    """
    if db.get_bind().dialect.name == "postgresql":
        db.connection().execute(_SHARED_LOCK, {"key": key})


def is_damage(error: DatabaseError) -> bool:
    """Whether SQLite says that its file is broken."""
    return _is_named(error, "SQLITE_CORRUPT", "SQLITE_NOTADB")


def migrate(engine: Engine) -> None:
    """Bring the tables up to date. Several processes may do so at once."""
    if engine.dialect.name == "sqlite":
        # The first switch to WAL does not wait for a lock as other statements do.
        with FileLock(f"{engine.url.database}.lock"), engine.begin() as connection:
            command.upgrade(alembic_config(connection), "head")
    else:
        with engine.begin() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            command.upgrade(alembic_config(connection), "head")


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    return config


def _ping_after_a_rest(engine: Engine) -> None:
    """As `pool_pre_ping`, but not for a connection that answered a moment ago: that was one round trip in five."""

    @event.listens_for(engine, "checkin")
    def note(_connection: object, record: ConnectionPoolEntry) -> None:
        record.info["rests_since"] = time.monotonic()

    @event.listens_for(engine, "checkout")
    def ping(connection: DBAPIConnection, record: ConnectionPoolEntry, _proxy: object) -> None:
        if _pinging.get() and time.monotonic() - record.info.get("rests_since", math.inf) > TRUSTED_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error as error:
                raise InvalidatePoolError from error


def _follow_the_clock(engine: Engine) -> None:
    """Keeps `now` at the server's time. SQLite needs none of this, since its clock is this machine's."""
    due = 0.0

    @event.listens_for(engine, "checkout")
    def ask(connection: DBAPIConnection, _record: object, _proxy: object) -> None:
        nonlocal due
        if time.monotonic() < due:
            return

        def read() -> datetime:
            told: datetime = connection.execute("SELECT clock_timestamp()").fetchone()[0]
            return told

        try:
            set_clock(read)
            connection.rollback()
        except engine.dialect.loaded_dbapi.Error as error:
            raise InvalidatePoolError from error
        due = time.monotonic() + CLOCK_SECONDS


def _set_up_sqlite(connection: SqliteConnection, _record: object) -> None:
    # The driver would begin a transaction only at the first write, after the reads that decided on it.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite(connection: Connection) -> None:
    reading = connection.get_execution_options().get("sqlite_read_only", False)
    connection.exec_driver_sql(f"PRAGMA query_only = {int(reading)}")
    # A transaction that reads first and asks for the write lock later fails at once if another wrote meanwhile.
    if reading:
        connection.exec_driver_sql("BEGIN")
    else:
        _begin_writing(connection)


def _begin_writing(connection: Connection) -> None:
    """SQLite asks for the lock less often the longer it has waited, so under load newcomers starve the oldest."""
    driver, deadline = connection.connection.driver_connection, time.monotonic() + SQLITE_BUSY_SECONDS
    assert driver
    driver.execute(f"PRAGMA busy_timeout = {SQLITE_TRY_MILLISECONDS}")
    try:
        while True:
            try:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                return
            except OperationalError as error:
                if not _is_named(error, "SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
    finally:
        driver.execute(f"PRAGMA busy_timeout = {SQLITE_BUSY_SECONDS * 1000}")


def _is_named(error: DatabaseError, *names: str) -> bool:
    return getattr(error.orig, "sqlite_errorname", "").startswith(names)
