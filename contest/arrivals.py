"""When a request arrived, and whether all that arrived before a deadline has been stored.

A submission counts by the moment at which its last byte reached a server, and it is stored some time after that.
Each server therefore reports how far it has got, and a contest's final measurement waits for all of them.
"""

import os
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime, timedelta

import structlog
from sqlalchemy import delete, exists, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from kerneljudge.contest.queue.sql import clock, upsert
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.servers import ServerRecord

REPORT_SECONDS = 2.0
# A server that has been silent for this long counts as dead. Nobody was told that its requests were taken.
SILENCE = timedelta(seconds=30)

log = structlog.get_logger()

_current = ContextVar[datetime | None]("arrival", default=None)
_unstored: list[datetime] = []
_lock = threading.Lock()


@contextmanager
def stamped() -> Iterator[datetime]:
    """The moment at which the outermost such block began. Until it ends, the request counts as being stored."""
    if moment := _current.get():
        yield moment
        return
    with _lock:
        _unstored.append(moment := now())
    _current.set(moment)
    try:
        yield moment
    finally:
        _current.set(None)
        with _lock:
            _unstored.remove(moment)


def all_stored(db: Session, before: datetime) -> bool:
    behind = exists().where(ServerRecord.stored_until < before, ServerRecord.seen_at > clock(db) - SILENCE)
    return _stored_until() >= before and not db.scalar(select(behind))


def forget_dead_servers(db: Session) -> None:
    db.execute(delete(ServerRecord).where(ServerRecord.seen_at < clock(db) - SILENCE))


def _stored_until() -> datetime:
    with _lock:
        return min(_unstored, default=now())


class Reporter:
    """The heartbeat of one HTTP process."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._name = f"{socket.gethostname()}/{os.getpid()}-{secrets.token_hex(2)}"
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="arrivals", daemon=True)
        # False while the database takes no writes, which reading would not show.
        self.can_write = True

    def __enter__(self) -> None:
        # Before the first request, so that this process is known to the sweeper and knows the database's time.
        self._report()
        self._thread.start()

    def __exit__(self, *_error: object) -> None:
        self._stopping.set()
        self._thread.join(REPORT_SECONDS)

    def _run(self) -> None:
        while not self._stopping.wait(REPORT_SECONDS):
            self._report()
        with self._tolerating_outages(), self._site.writing() as db:
            db.execute(delete(ServerRecord).where(ServerRecord.name == self._name))

    def _report(self) -> None:
        with self._tolerating_outages(), self._site.writing() as db:
            db.connection()
            times = {"seen_at": clock(db), "stored_until": _stored_until()}
            record = upsert(db, ServerRecord).values(name=self._name, **times)
            db.execute(record.on_conflict_do_update(index_elements=[ServerRecord.name], set_=times))

    @contextmanager
    def _tolerating_outages(self) -> Iterator[None]:
        try:
            yield
        except SQLAlchemyError as error:
            if self.can_write:
                log.warning("the database takes no writes", error=str(error))
            self.can_write = False
        else:
            self.can_write = True
