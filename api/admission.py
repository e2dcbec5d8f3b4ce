"""Which request is worked on next.

Threads share one interpreter, so forty requests at once are each forty times as slow, and a submission would wait
behind all of them. Requests therefore wait here, where waiting costs nothing, in three separate lanes: for reading, for
submitting, and for other changes. No one client can fill a lane.
"""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO
from weakref import WeakKeyDictionary, WeakValueDictionary

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kerneljudge.contest import arrivals
from kerneljudge.contest.accounts.limits import network_of
from kerneljudge.contest.settings import MEBIBYTE

# These need no turn: probes must answer while the site is busy, and files cost little.
UNQUEUED = ("/healthz", "/readyz", "/metrics", "/static/")
SUBMITTING = ("/submissions", "/batches")
# How many requests of one lane are worked on at once. All lanes together stay under the database's pool of 20.
IN_A_LANE = 4
FROM_ONE_NETWORK = 3
FROM_ONE_CLIENT = 2
# A larger body waits in a temporary file.
BODY_IN_MEMORY_BYTES = MEBIBYTE
CHUNK_BYTES = 64 << 10


class Lane:
    """First come, first served. A client's further requests wait behind its own, and not in front of others'."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(IN_A_LANE)
        self._of: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, scope: Scope) -> AsyncIterator[None]:
        headers = Headers(scope=scope)
        # Credentials are not checked yet, and can be made up. An address cannot, but a whole classroom may share one.
        network = network_of(scope["client"][0]) if scope.get("client") else ""
        client = network, headers.get("authorization") or headers.get("cookie")
        of_client = self._of.setdefault(client, asyncio.Semaphore(FROM_ONE_CLIENT))
        of_network = self._of.setdefault(network, asyncio.Semaphore(FROM_ONE_NETWORK))
        async with of_client, of_network, self._places:
            yield


@dataclass(frozen=True)
class _Lanes:
    reading: Lane
    submitting: Lane
    changing: Lane


class Admission:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._lanes: WeakKeyDictionary[asyncio.AbstractEventLoop, _Lanes] = WeakKeyDictionary()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith(UNQUEUED):
            return await self._app(scope, receive, send)
        if (loop := asyncio.get_running_loop()) not in self._lanes:
            self._lanes[loop] = _Lanes(Lane(), Lane(), Lane())
        lanes = self._lanes[loop]
        if scope["method"] in ("GET", "HEAD"):
            return await self._in_turn(lanes.reading, scope, receive, send)
        # The body is read before any wait. So the time of receipt is its own, and a slow sender holds no place.
        with SpooledTemporaryFile(BODY_IN_MEMORY_BYTES) as body:
            try:
                if (again := await _read_ahead(receive, body)) is None:
                    return None
            except OSError:
                full = JSONResponse(
                    {"detail": "The server has no room for this. Try again."}, 503, {"Retry-After": "5"}
                )
                return await full(scope, receive, send)
            lane = lanes.submitting if scope["path"].endswith(SUBMITTING) else lanes.changing
            return await self._in_turn(lane, scope, again, send, arrivals.stamped())

    async def _in_turn(
        self, lane: Lane, scope: Scope, receive: Receive, send: Send, *meanwhile: AbstractContextManager[object]
    ) -> None:
        """The turn ends as the answer begins, so that neither an event stream nor a slow reader keeps it."""
        async with AsyncExitStack() as turn:

            async def send_after_the_turn(message: Message) -> None:
                await turn.aclose()
                await send(message)

            for context in meanwhile:
                turn.enter_context(context)
            await turn.enter_async_context(lane.turn(scope))
            await self._app(scope, receive, send_after_the_turn)


async def _read_ahead(receive: Receive, body: IO[bytes]) -> Receive | None:
    """Gives what receives the same again, a refusal of the body included. None if the sender has gone."""
    refusal, more = None, True
    try:
        while more:
            message = await receive()
            if message["type"] != "http.request":
                return None
            body.write(message.get("body", b""))
            more = message.get("more_body", False)
    except HTTPException as error:
        refusal = error
    size, delivered = body.tell(), False
    body.seek(0)

    async def again() -> Message:
        nonlocal delivered
        if refusal:
            raise refusal
        if delivered:
            return await receive()
        # Forms are parsed on the event loop, which must go on stamping other requests meanwhile.
        await asyncio.sleep(0)
        chunk = body.read(CHUNK_BYTES)
        delivered = body.tell() == size
        return {"type": "http.request", "body": chunk, "more_body": not delivered}

    return again
