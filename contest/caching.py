"""Keeps what was worked out for one reader of a ranking or its heading, for the next reader.

Nobody has to remember to clear it. A transaction that changes a table gives the site a new stamp, and each ranking
counts its own results. Every reader looks at both, in one query, so no process ever answers from before a commit.
"""

import secrets
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from cachetools import Cache as PlainCache
from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection, Select, TextClause, UpdateBase, bindparam, event, func, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, sessionmaker

from kerneljudge.contest import inputs
from kerneljudge.contest.tables.base import UtcDateTime, now
from kerneljudge.contest.tables.contests import Contest, ContestProblem
from kerneljudge.contest.tables.problems import Problem
from kerneljudge.contest.tables.rankings import Ranking
from kerneljudge.contest.tables.servers import SiteStamp

Value = TypeVar("Value")

# What is kept is weighed in rows of a ranking, of a few kilobytes each. All that is not a list counts as a short one.
MOST_ROWS = 20_000
ROWS_AN_ENTRY = 40
# So that a change made past kerneljudge, in an SQL console, shows too.
LONGEST_SECONDS = 60.0
# The tables that change all the time, and of which nothing is kept. `rankings` and `bests` have their own count.
UNSTAMPED = {
    *("artifacts", "jobs", "queue_pins", "queue_tallies", "queue_turns", "servers", "site_stamps", "workers"),
    *("batches", "bests", "blobs", "evaluation_batches", "evaluations", "rankings", "retrials", "submissions"),
    *("attempts", "audit_events", "choices", "form_receipts", "pending_sign_ins", "tokens"),
}

_CHANGED = "changed a stamped table"


@dataclass(frozen=True)
class State:
    """Two readers who find the same state would work out the same."""

    stamp: str
    # How many starts, freezes and ends of contests have passed.
    moments: int
    rankings: tuple[tuple[Any, ...], ...]


def _state_query(problems: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    moment = bindparam("now", callable_=now, type_=UtcDateTime)
    starts, freezes, ends = (
        func.count().filter(at <= moment) for at in (Contest.starts_at, Contest.freezes_at, Contest.closes_at)
    )
    passed = select(starts + freezes + ends).scalar_subquery()
    state = select(SiteStamp.stamp, passed, Ranking.id, Ranking.stamp, Ranking.reference_count)
    return state.outerjoin_from(SiteStamp, Ranking, problems).order_by(Ranking.id)


_OF_PROBLEM = _state_query(Ranking.problem_id.in_(select(Problem.id).where(Problem.slug == bindparam("slug"))))
_OF_CONTEST = _state_query(
    Ranking.problem_id.in_(select(ContestProblem.problem_id).join(Contest).where(Contest.slug == bindparam("slug")))
)


def state_of_site(db: Session) -> State:
    """For what no result changes."""
    return _read(db, _OF_PROBLEM, "")


def state_of_problem(db: Session, slug: str) -> State:
    return _read(db, _OF_PROBLEM, slug)


def state_of_contest(db: Session, slug: str) -> State:
    return _read(db, _OF_CONTEST, slug)


def _read(db: Session, query: Select[*tuple[Any, ...]], slug: str) -> State:
    rows = db.connection().execute(query, {"slug": slug if inputs.is_slug(slug) else ""}).all()
    # A site with no stamp, which only an emptied database is, is in a new state each time.
    stamp, moments = rows[0][:2] if rows else (secrets.token_hex(8), 0)
    return State(stamp, moments, tuple(row[2:] for row in rows))


@dataclass
class _Entry:
    lock: threading.Lock = field(default_factory=threading.Lock)
    state: Hashable = None
    value: object = None
    expires: float = 0.0

    def rows(self) -> int:
        return min(ROWS_AN_ENTRY + (len(self.value) if isinstance(self.value, list) else 0), MOST_ROWS)


class Cache:
    def __init__(self, writers: sessionmaker[Session]) -> None:
        self._entries = LRUCache[Hashable, _Entry](MOST_ROWS, _Entry.rows)
        self._lock = threading.Lock()
        event.listen(writers, "after_begin", _watch_changes)
        event.listen(writers, "before_commit", _stamp_if_changed)

    def get(self, key: Hashable, state: Hashable, work_out: Callable[[], Value]) -> Value:
        """`key` names all that the value depends on beside the database. Readers who come together share the work."""
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
        with entry.lock:
            if entry.state != state or time.monotonic() > entry.expires:
                self._renew(key, entry, state, work_out)
            return cast(Value, entry.value)

    def _renew(self, key: Hashable, entry: _Entry, state: Hashable, work_out: Callable[[], object]) -> None:
        if entry.state not in (None, state):
            self._forget(entry.state)
        try:
            entry.value, entry.state, entry.expires = work_out(), state, time.monotonic() + LONGEST_SECONDS
        except Exception:
            # Or made-up addresses would fill the cache.
            with self._lock:
                self._entries.pop(key, None)
            raise
        with self._lock:
            # This weighs it anew.
            self._entries[key] = entry

    def _forget(self, past: Hashable) -> None:
        """A state never comes back, and what was kept for it would only lengthen the garbage collector's pauses."""
        with self._lock:
            # Not through the mapping, which would count each as used.
            for key, entry in [(key, PlainCache.__getitem__(self._entries, key)) for key in self._entries]:
                if entry.state == past and not entry.lock.locked():
                    del self._entries[key]


def _watch_changes(db: Session, _transaction: object, connection: Connection) -> None:
    notes = db.info

    @event.listens_for(connection, "after_execute")
    def note(_connection: object, statement: object, *_rest: object) -> None:
        table = getattr(statement, "table", None)
        if isinstance(statement, TextClause) or (
            isinstance(statement, UpdateBase) and getattr(table, "name", "") not in UNSTAMPED
        ):
            notes[_CHANGED] = True


def _stamp_if_changed(db: Session) -> None:
    """Last of all, so that whoever holds this row waits for no other."""
    db.flush()
    if not db.in_nested_transaction() and db.info.pop(_CHANGED, False):
        insert = sqlite.insert if db.get_bind().dialect.name == "sqlite" else postgresql.insert
        stamp = {"stamp": secrets.token_hex(8)}
        db.execute(insert(SiteStamp).values(id=1, **stamp).on_conflict_do_update(index_elements=["id"], set_=stamp))
