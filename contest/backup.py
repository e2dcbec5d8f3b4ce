"""A whole installation in one zip file, which restores on SQLite and on PostgreSQL alike.

`manifest.json` names the schema's revision and counts each table's rows. `TABLE.msgpack` holds the rows, each behind
its length. Tables are read from the database and not from our classes, so a backup restores under a later release.
"""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import msgspec
import structlog
from alembic import command
from sqlalchemy import JSON, Connection, MetaData, Table, func, select, text
from sqlalchemy.exc import DatabaseError

from kerneljudge import __version__
from kerneljudge.contest import schema
from kerneljudge.contest.database import alembic_config, is_damage
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.base import now
from kerneljudge.judge.text import say

FORMAT = 1
MANIFEST = "manifest.json"
# Workers and servers register again, and a job whose artifact is missing is built again.
TRANSIENT = frozenset({"alembic_version", "artifacts", "workers", "servers", "kombu_message", "kombu_queue"})
LENGTH = struct.Struct(">I")
BYTES_PER_INSERT = 4 << 20

log = structlog.get_logger()


class BackupError(Exception):
    pass


@dataclass(frozen=True, kw_only=True)
class BackupManifest:
    format: int
    release: str
    revision: str
    made_at: datetime
    rows: dict[str, int]


def back_up(site: Site, file: IO[bytes]) -> BackupManifest:
    """One snapshot, taken while the judge goes on."""
    with site.reading() as db, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        connection = db.connection()
        revision = schema.revision(connection)
        if revision is None:
            raise BackupError(say("This database has no tables. Check --data and KERNELJUDGE_DATABASE_URL."))
        made_at = now()
        rows = {table.name: _write(connection, table, archive) for table in _tables(connection)}
        manifest = BackupManifest(format=FORMAT, release=__version__, revision=revision, made_at=made_at, rows=rows)
        archive.writestr(MANIFEST, msgspec.json.encode(manifest))
    return manifest


def restore(site: Site, file: IO[bytes], *, replace: bool = False) -> BackupManifest:
    """In one transaction: a backup that proves damaged leaves the database as it was."""
    if not (damaged := _damaged_file(site)):
        return _restore(site, file, replace)
    if not replace:
        raise BackupError(
            say("$path is damaged. --replace sets it aside, and restores the backup in its place.", path=damaged)
        )
    # Nothing can be deleted from such a file, so a new one is made beside it.
    with TemporaryDirectory(dir=damaged.parent) as folder:
        with closing(Site(site.settings.model_copy(update={"data": Path(folder), "database_url": None}))) as new:
            manifest = _restore(new, file, replace)
        site.engine.dispose()
        aside = f"{damaged}.damaged-{now():%Y%m%d-%H%M%S}"
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                Path(f"{damaged}{suffix}").rename(aside + suffix)
        Path(str(new.engine.url.database)).rename(damaged)
    log.warning("the database was damaged, and is kept", file=aside)
    return manifest


def _damaged_file(site: Site) -> Path | None:
    if site.engine.dialect.name != "sqlite":
        return None
    try:
        with site.reading() as db:
            whole = db.scalar(text("PRAGMA integrity_check(1)")) == "ok"
    except DatabaseError as error:
        if not is_damage(error):
            raise
        whole = False
    return None if whole else Path(str(site.engine.url.database))


def _restore(site: Site, file: IO[bytes], replace: bool) -> BackupManifest:
    try:
        with zipfile.ZipFile(file) as archive, site.engine.begin() as connection:
            manifest = msgspec.json.decode(archive.read(MANIFEST), type=BackupManifest)
            if manifest.format > FORMAT:
                raise BackupError(say("This backup needs kerneljudge $release or later.", release=manifest.release))
            schema.require_known(connection, manifest.revision)
            _make_room(connection, replace)
            command.upgrade(alembic_config(connection), manifest.revision)
            _load(connection, archive, manifest)
            command.upgrade(alembic_config(connection), "head")
    except (zipfile.BadZipFile, zlib.error, KeyError, msgspec.DecodeError, struct.error) as error:
        raise BackupError(say("This is no kerneljudge backup, or a damaged one: $error", error=error)) from None
    return manifest


def _reflect(connection: Connection) -> MetaData:
    metadata = MetaData()
    metadata.reflect(connection)
    return metadata


def _tables(connection: Connection) -> list[Table]:
    tables = [table for table in _reflect(connection).sorted_tables if table.name not in TRANSIENT]
    for table in tables:
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type = JSON(none_as_null=True)
    return tables


def _write(connection: Connection, table: Table, archive: zipfile.ZipFile) -> int:
    count = 0
    query = select(table).order_by(*table.primary_key).execution_options(yield_per=50)
    with archive.open(f"{table.name}.msgpack", "w", force_zip64=True) as member:
        for row in connection.execute(query).mappings():
            packed = msgspec.msgpack.encode({str(name): _portable(value) for name, value in row.items()})
            member.write(LENGTH.pack(len(packed)) + packed)
            count += 1
    return count


def _portable(value: object) -> object:
    # SQLite keeps no zone.
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) and value.tzinfo is None else value


def _make_room(connection: Connection, replace: bool) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
    existing = _reflect(connection)
    users = existing.tables.get("users")
    if not replace and users is not None and connection.scalar(select(func.count()).select_from(users)):
        raise BackupError(
            say("This database has accounts in it. --replace deletes them, and all else, for the backup's.")
        )
    if existing.tables and schema.revision(connection) is None:
        raise BackupError(say("This database holds another program's tables. Restore into an empty one."))
    existing.drop_all(connection)


def _load(connection: Connection, archive: zipfile.ZipFile, manifest: BackupManifest) -> None:
    for table in _tables(connection):
        count = 0
        # A migration may have put in a row of its own.
        connection.execute(table.delete())
        with archive.open(f"{table.name}.msgpack") as member:
            for rows in _batches(member):
                connection.execute(table.insert(), rows)
                count += len(rows)
        if count != manifest.rows[table.name]:
            raise BackupError(
                say(
                    "The backup is damaged: $table has $count of $total rows.",
                    table=table.name,
                    count=count,
                    total=manifest.rows[table.name],
                )
            )
        if connection.dialect.name == "postgresql" and (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            connection.execute(select(func.setval(sequence, func.max(key))))


def _batches(member: IO[bytes]) -> Iterator[list[dict[str, Any]]]:
    rows: list[dict[str, Any]] = []
    size = 0
    while header := member.read(LENGTH.size):
        (length,) = LENGTH.unpack(header)
        rows.append(msgspec.msgpack.decode(member.read(length)))
        size += length
        if size > BYTES_PER_INSERT:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows
