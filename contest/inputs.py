"""Checks on what people type, for the API and the pages alike."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Annotated, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BeforeValidator
from sqlalchemy.orm import Session

from kerneljudge.contest.errors import Conflict, Invalid
from kerneljudge.contest.tables.base import Base
from kerneljudge.judge.text import Text, say

MAX_ID = 2**31 - 1
LINE_LETTERS = 200
MESSAGE_LETTERS = 10_000
YEARS = range(2000, 2200)

Row = TypeVar("Row", bound=Base)


def by_id(db: Session, table: type[Row], row_id: int) -> Row | None:
    return db.get(table, row_id) if 0 < row_id <= MAX_ID else None


def is_slug(value: str) -> bool:
    return re.fullmatch(r"[^\W_][\w-]{0,63}", value) is not None


def slug(value: str) -> str:
    if not is_slug(value := value.strip()):
        raise Invalid(say("A slug is 1 to 64 letters, digits, hyphens or underscores, such as fused-softmax."))
    return value


def folded(value: str) -> str:
    """The same for texts that differ only in case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())


def refuse_lookalike(wished: str, taken: Iterable[str]) -> None:
    """Slugs name folders too, and on Windows and macOS these two would be one."""
    if twin := next((each for each in taken if each != wished and folded(each) == folded(wished)), None):
        raise Conflict(say("There is $twin already, and a slug must differ from it in more than case.", twin=twin))


def board(value: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,63}", value := value.strip().lower()):
        raise Invalid(say("A board has a name such as h100-sxm, rtx-4090 or cpu."))
    return value


def text(value: str, what: Text, *, limit: int = MESSAGE_LETTERS, required: bool = True) -> str:
    value = value.replace("\r\n", "\n").removeprefix("\ufeff").strip()
    if required and not value:
        raise Invalid(say("$what must not be empty.", what=what))
    if len(value) > limit:
        raise Invalid(say("$what is too long: the limit is $limit characters.", what=what, limit=limit))
    if any(unicodedata.category(letter) in ("Cc", "Cs") and letter not in "\n\t" for letter in value):
        raise Invalid(say("$what has a character that cannot be printed.", what=what))
    return value


def line(value: str, what: Text, *, required: bool = True) -> str:
    return re.sub(r"[\n\t]", " ", text(value, what, limit=LINE_LETTERS, required=required))


def within(value: float, what: Text, low: float, high: float) -> None:
    if not low <= value <= high:
        raise Invalid(say("$what must be between $low and $high.", what=what, low=low, high=high))


def quota(seconds: float | None) -> float | None:
    if seconds is not None:
        within(seconds, say("The quota"), 0, 10**9)
    return seconds


def moment(value: datetime, what: Text) -> None:
    if value.tzinfo is None:
        raise Invalid(say("$what needs a time zone, as in 2030-05-01T09:00:00+08:00.", what=what))
    if value.year not in YEARS:
        raise Invalid(say("$what must be between $low and $high.", what=what, low=YEARS[0], high=YEARS[-1]))


@cache
def zone_names() -> list[str]:
    return sorted(available_timezones())


def _zone_name(value: object) -> object:
    """`ZoneInfo` takes any text for the path of a file, and fails in as many ways as opening one can."""
    if value not in zone_names():
        raise Invalid(say("The time zone must be a name such as Asia/Shanghai or UTC."))
    return value


Zone = Annotated[ZoneInfo, BeforeValidator(_zone_name)]
