"""`If-Match`, with which a change says what its sender had read."""

from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Header

from kerneljudge.contest.revisions import Stale

DESCRIPTION = (
    "The `revision` that was read. If the resource has changed since, the answer is 412, and names the fields."
)


async def _revision(if_match: Annotated[str, Header(description=DESCRIPTION)] = "*") -> AsyncIterator[str | None]:
    try:
        yield None if if_match == "*" else if_match.strip('"')
    except Stale as refusal:
        refusal.status = 412
        raise


Revision = Annotated[str | None, Depends(_revision)]
