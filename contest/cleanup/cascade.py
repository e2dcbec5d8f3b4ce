"""Deletes rows with all that points at them. It follows the foreign keys, so a new table is covered without a change.

A row that points at a deleted one is deleted too. If its column may be empty, the column is emptied instead.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sqlalchemy import ColumnElement, ForeignKeyConstraint, Table, bindparam, false, func, or_, select, tuple_
from sqlalchemy.orm import InstrumentedAttribute, Session

from kerneljudge.contest.errors import Conflict
from kerneljudge.contest.tables.base import Base
from kerneljudge.contest.tables.blobs import Blob
from kerneljudge.contest.tables.queue import HELD, OPEN, Job
from kerneljudge.contest.tables.submissions import Batch, Submission
from kerneljudge.judge.text import say

# These may be empty, but a row that has one means nothing without it.
OWNERS = {
    *("jobs.submission_id", "jobs.problem_version_id", "retrials.contest_id", "retrials.rejudge_id"),
    "pending_sign_ins.linking_user_id",
}
# An account's own rows stay, without its name. So what it did for others, or for a team, can go on pointing at it.
SPARED_TABLES = {"entrants", "users", "teams"}
SPARED_COLUMNS = {
    "submissions.author_id",
    "problem_versions.uploader_id",
    "comments.author_id",
    "rejudges.organizer_id",
}

Column = ColumnElement[Any] | InstrumentedAttribute[Any]


class Cascade:
    def __init__(self, db: Session, roots: Mapping[type[Base], Collection[int]]) -> None:
        """`roots` has the ids to start from. Nothing changes before `carry_out`."""
        self._db = db
        self._doomed: dict[str, ColumnElement[bool]] = {}
        self._emptied: list[tuple[ForeignKeyConstraint, ColumnElement[bool]]] = []
        ids = {kind.__tablename__: each for kind, each in roots.items()}
        for table in Base.metadata.sorted_tables:
            reasons = [among(table.c.id, ids[table.name])] if table.name in ids else []
            for key in table.foreign_key_constraints:
                if key.referred_table.name in self._doomed:
                    reasons += self._follow(key)
            if reasons:
                self._doomed[table.name] = or_(*reasons)
        # Rows name their job without a foreign key, which would make a cycle.
        jobs = {job for table in self._tables() if "job_id" in table.c for job in self._values(table, "job_id")}
        self._doomed["jobs"] = self.rows_of(Job) | among(Job.id, jobs)

    def rows_of(self, kind: type[Base]) -> ColumnElement[bool]:
        return self._doomed.get(kind.__tablename__, false())

    def count(self, kind: type[Base]) -> int:
        return self._db.scalars(select(func.count()).select_from(kind).where(self.rows_of(kind))).one()

    def values(self, column: InstrumentedAttribute[Any]) -> list[Any]:
        return self._values(Base.metadata.tables[column.class_.__tablename__], column.key)

    def lock_jobs(self) -> None:
        """Before the problems are locked, since a worker locks in that order.

        A job that a worker has is not deleted under it: SQLite would give its id, and so its result, to the next job.
        """
        waiting = select(Job.state).where(self.rows_of(Job), Job.state.in_(OPEN)).order_by(Job.id).with_for_update()
        if set(self._db.scalars(waiting)) & set(HELD):
            raise Conflict(say("Something that would be deleted is being judged. Try again when that has ended."))

    def carry_out(self) -> None:
        db = self._db
        db.flush()
        holders = [
            key.parent
            for table in Base.metadata.sorted_tables
            for key in table.foreign_keys
            if key.column.table.name == Blob.__tablename__
        ]
        digests = {digest for column in holders for digest in self._values(column.table, column.name)}
        batches = self.values(Submission.batch_id)
        for key, points_at_doomed in self._emptied:
            db.execute(key.table.update().where(points_at_doomed).values(dict.fromkeys(key.column_keys)))
        # A table's condition asks only the tables that it points at, and those come later.
        for table in reversed(self._tables()):
            if table.name not in SPARED_TABLES:
                db.execute(table.delete().where(self._doomed[table.name]))
        emptied = ~select(Submission.id).where(Submission.batch_id == Batch.id).exists()
        db.execute(Base.metadata.tables["batches"].delete().where(among(Batch.id, batches), emptied))
        # Two people who send the same file share one blob.
        unused = [~select(column).where(column == Blob.digest).exists() for column in holders]
        db.execute(Base.metadata.tables["blobs"].delete().where(among(Blob.digest, digests), *unused))
        db.expire_all()

    def _follow(self, key: ForeignKeyConstraint) -> list[ColumnElement[bool]]:
        names = {str(column) for column in key.columns}
        if names & SPARED_COLUMNS:
            return []
        targets = select(*(each.column for each in key.elements)).where(self._doomed[key.referred_table.name])
        points_at_doomed = tuple_(*key.columns).in_(targets.correlate(None))
        if all(column.nullable for column in key.columns) and not names & OWNERS and key.ondelete != "CASCADE":
            self._emptied.append((key, points_at_doomed))
            return []
        return [points_at_doomed]

    def _tables(self) -> list[Table]:
        return [table for table in Base.metadata.sorted_tables if table.name in self._doomed]

    def _values(self, table: Table, name: str) -> list[Any]:
        found = select(table.c[name]).where(self._doomed.get(table.name, false()), table.c[name].is_not(None))
        return list(self._db.scalars(found.distinct()))


def among(column: Column, values: Iterable[object]) -> ColumnElement[bool]:
    """The values are written into the statement, which can have only some 30,000 parameters."""
    return column.in_(bindparam(None, list(values), type_=column.type, expanding=True, literal_execute=True))
