"""Which request is worked on next.

Threads share one interpreter, so forty requests at once are each forty times as slow, and a submission would wait
behind all of them. Requests therefore wait here, where waiting costs nothing, in three separate lanes: for reading, for
submitting, and for other changes. No one client can fill a lane.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import AbstractContextManager, AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO
from weakref import WeakKeyDictionary, WeakValueDictionary

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kerneljudge.api.errors import told
from kerneljudge.contest import arrivals
from kerneljudge.contest.accounts.limits import network_of
from kerneljudge.contest.settings import MEBIBYTE
from kerneljudge.judge.text import say

# These need no turn: probes must answer while the site is busy, and files cost little.
UNQUEUED = ("/healthz", "/readyz", "/metrics", "/static/")
SUBMITTING = ("/submissions", "/batches")
# How many requests of one lane compete for the interpreter.
AT_WORK = 2
# A submission holds locks, and each of its statements waits for the interpreter. So a reader first lets it finish.
GIVE_WAY_SECONDS = 0.05
# A request that takes longer is likely to be waiting, as for a sign-in provider, so the next one starts beside it.
LONGEST_TURN_SECONDS = 0.25
# How many are in progress, those included. Reading and other changes then leave submitting its threads, and 4 of the
# database's 20 connections.
IN_A_LANE = 8
FROM_ONE_NETWORK = 5
FROM_ONE_CLIENT = 2
# A larger body waits in a temporary file.
BODY_IN_MEMORY_BYTES = MEBIBYTE
# The bodies of one network that have not been answered, in multiples of the largest upload.
WAITING_UPLOADS = 8
CHUNK_BYTES = 64 << 10
RETRY = {"Retry-After": "5"}

_TURN = "kerneljudge.turn"


class Lane:
    """First come, first served. A client's further requests wait behind its own, and not in front of others'."""

    def __init__(self, gives_way_to: "Lane | None" = None) -> None:
        self._gives_way_to, self._requests, self._idle = gives_way_to, 0, asyncio.Event()
        self._idle.set()
        self._at_work, self._in_progress = asyncio.Semaphore(AT_WORK), asyncio.Semaphore(IN_A_LANE)
        self._of: WeakValueDictionary[Hashable, asyncio.Semaphore] = WeakValueDictionary()

    @asynccontextmanager
    async def turn(self, scope: Scope) -> AsyncIterator[None]:
        headers = Headers(scope=scope)
        # Credentials are not checked yet, and can be made up. An address cannot, but a whole classroom may share one.
        network = _network(scope)
        client = network, headers.get("authorization") or headers.get("cookie")
        of_client = self._of.setdefault(client, asyncio.Semaphore(FROM_ONE_CLIENT))
        of_network = self._of.setdefault(network, asyncio.Semaphore(FROM_ONE_NETWORK))
        async with of_client, of_network, self._in_progress:
            await self._at_work.acquire()
            with ExitStack() as place:
                place.callback(self._at_work.release)
                place.callback(asyncio.get_running_loop().call_later(LONGEST_TURN_SECONDS, place.close).cancel)
                place.enter_context(self._busy())
                if self._gives_way_to:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(GIVE_WAY_SECONDS):
                            await self._gives_way_to._idle.wait()
                yield

    @contextmanager
    def _busy(self) -> Iterator[None]:
        self._requests += 1
        self._idle.clear()
        try:
            yield
        finally:
            self._requests -= 1
            if not self._requests:
                self._idle.set()


@dataclass(frozen=True)
class _Lanes:
    reading: Lane
    submitting: Lane
    changing: Lane


class Admission:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._lanes: WeakKeyDictionary[asyncio.AbstractEventLoop, _Lanes] = WeakKeyDictionary()
        self._waiting_bytes = Counter[str]()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith(UNQUEUED):
            return await self._app(scope, receive, send)
        if (loop := asyncio.get_running_loop()) not in self._lanes:
            submitting = Lane()
            self._lanes[loop] = _Lanes(Lane(gives_way_to=submitting), submitting, Lane())
        lanes = self._lanes[loop]
        if scope["method"] in ("GET", "HEAD"):
            return await self._in_turn(lanes.reading, scope, receive, send)
        # The body is read before any wait. So the time of receipt is its own, and a slow sender holds no place.
        with SpooledTemporaryFile(BODY_IN_MEMORY_BYTES) as body, self._counted(scope, receive) as counting:
            try:
                if (again := await _read_ahead(counting, body)) is None:
                    return None
            except OSError:
                full = JSONResponse(
                    {"detail": told(scope, say("The server has no room for this. Try again."))}, 503, RETRY
                )
                return await full(scope, receive, send)
            lane = lanes.submitting if scope["path"].endswith(SUBMITTING) else lanes.changing
            return await self._in_turn(lane, scope, again, send, arrivals.stamped())

    @contextmanager
    def _counted(self, scope: Scope, receive: Receive) -> Iterator[Receive]:
        """Waiting bodies take memory and disk, which the workers of this machine need too."""
        network, size = _network(scope), 0
        limit = WAITING_UPLOADS * scope["app"].state.site.settings.max_upload_bytes

        async def counting() -> Message:
            nonlocal size
            message = await receive()
            size += (length := len(message.get("body", b"")))
            self._waiting_bytes[network] += length
            # A small body passes all the same, so that one of a classroom cannot lock out the others.
            if size > CHUNK_BYTES and self._waiting_bytes[network] > limit:
                raise HTTPException(
                    429, told(scope, say("Too many uploads from your address are waiting. Try again.")), RETRY
                )
            return message

        try:
            yield counting
        finally:
            self._waiting_bytes[network] -= size
            if not self._waiting_bytes[network]:
                del self._waiting_bytes[network]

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
            scope[_TURN] = turn, lane
            await self._app(scope, receive, send_after_the_turn)


@asynccontextmanager
async def out_of_turn(scope: Scope) -> AsyncIterator[None]:
    """For a request that waits. Others go on meanwhile, and it queues again, since many may wake together."""
    turn, lane = scope[_TURN]
    await turn.aclose()
    yield
    await turn.enter_async_context(lane.turn(scope))


def _network(scope: Scope) -> str:
    return network_of(scope["client"][0]) if scope.get("client") else ""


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
        body.truncate(0)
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
