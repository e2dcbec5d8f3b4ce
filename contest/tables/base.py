"""What all tables share."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any, ClassVar

import msgspec
from sqlalchemy import JSON, DateTime, Dialect, Double, Enum, MetaData, TypeDecorator
from sqlalchemy.orm import DeclarativeBase

from kerneljudge.judge.text import Text

# How far the database's clock is ahead of this machine's.
_skew = timedelta()


def now() -> datetime:
    """By the database's clock, so that all machines of a site agree on a deadline. It asks the database nothing."""
    return datetime.now(UTC) + _skew


def set_clock(read: Callable[[], datetime]) -> None:
    """`read` asks the database for its time. `now` changes only by as much as the answer proves it wrong."""
    global _skew
    before, told, after = datetime.now(UTC), read(), datetime.now(UTC)
    _skew = min(max(_skew, told - after), told - before)


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite keeps no zone, and PostgreSQL answers in the connection's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class TypedJson(TypeDecorator[Any]):
    """An immutable typed value, kept as JSON. A field that is added to its type later needs a default."""

    impl = JSON(none_as_null=True)
    cache_ok = True

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self.kind = kind

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        # The way through JSON turns NaN and infinity, which PostgreSQL refuses, into null.
        return msgspec.json.decode(msgspec.json.encode(value))

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return None if value is None else msgspec.convert(value, self.kind)


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        datetime: UtcDateTime,
        float: Double,
        Text: TypedJson(Text),
        # Plain strings, so that a new member needs no migration.
        StrEnum: Enum(StrEnum, native_enum=False, length=32, values_callable=lambda kind: [str(each) for each in kind]),
    }
