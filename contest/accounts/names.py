"""Users and teams share one space of names, in any script."""

import unicodedata
from typing import TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict, Invalid, NotFound
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.judge.text import say

MAX_LETTERS = 40
_PUNCTUATION = " _-.·"
# Letters by their category, which show as nothing.
_FILLERS = "\u115f\u1160"

Named = TypeVar("Named", bound=Entrant)


def key_of(name: str) -> str:
    """The same for names that differ only in case, width, spacing or marks that do not show."""
    return "".join(letter for letter in _tidy(name).casefold() if unicodedata.category(letter) != "Mn")


def is_name(name: str) -> bool:
    name = _tidy(name)
    return (
        len(name) <= MAX_LETTERS
        and name[:1].isalnum()
        and all(letter in _PUNCTUATION or unicodedata.category(letter)[0] in "LMN" for letter in name)
        and not set(name) & set(_FILLERS)
    )


def claim(db: Session, name: str, holder: Entrant | None = None) -> str:
    """The name as it is to be stored. Nobody else can take it during this transaction. `holder` may have it already."""
    if not is_name(name):
        raise Invalid(
            say(
                "A name starts with a letter or digit, and has at most $limit letters, digits, spaces, dots, "
                "hyphens or underscores.",
                limit=MAX_LETTERS,
            )
        )
    take_turns(db, f"name:{key_of(name)}")
    if look_up(db, Entrant, name) not in (None, holder):
        raise Conflict(say("The name $name is taken.", name=_tidy(name)))
    return _tidy(name)


def look_up(db: Session, kind: type[Named], name: str) -> Named | None:
    return db.scalar(select(kind).where(kind.name_key == key_of(name))) if is_name(name) else None


def find(db: Session, kind: type[Named], name: str) -> Named:
    if found := look_up(db, kind, name):
        return found
    raise NotFound(say("There is nobody of that name."))


def _tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split())
