"""Keeps a change that was made from an old view of something from undoing newer work.

A revision names what its reader saw, with one short digest for each field. Sent back with a change, it tells which
fields have changed meanwhile, and which of those the sender has changed too. Nothing is stored for it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, repeat

from kerneljudge.contest.errors import Conflict
from kerneljudge.contest.tables.blobs import digest_of
from kerneljudge.judge.text import say

Fields = Mapping[str, object]


@dataclass(frozen=True, kw_only=True)
class ChangedField:
    name: str
    present: object
    # What the refused change would have put there.
    wanted: object
    # Whether the sender has changed it too. If not, they would most likely keep the present value.
    contested: bool


class Stale(Conflict):
    def __init__(self, fields: list[ChangedField]) -> None:
        names = ", ".join(field.name for field in fields)
        super().__init__(say("Nothing was saved, because this has changed since you read it: $names.", names=names))
        self.fields = fields


def revision_of(fields: Fields) -> str:
    return "-".join(map(_digest, fields.values()))


def require_current(revision: str | None, present: Fields, wanted: Fields) -> None:
    """With no revision the sender overwrites whatever is there. `wanted` has the fields that they would set."""
    if not revision:
        return
    changed = [
        ChangedField(
            name=name,
            present=value,
            wanted=wanted.get(name),
            contested=name in wanted and _digest(wanted[name]) != seen,
        )
        for (name, value), seen in zip(present.items(), chain(revision.split("-"), repeat("")), strict=False)
        if _digest(value) != seen and (name not in wanted or _digest(value) != _digest(wanted[name]))
    ]
    if changed:
        raise Stale(changed)


def _digest(value: object) -> str:
    """Of a value as it comes back from a form, which has no fractions of a second and its own line breaks."""
    if isinstance(value, datetime):
        value = value.replace(microsecond=0).timestamp()
    return digest_of(str(value).replace("\r\n", "\n").strip().encode(errors="replace"))[:10]
