"""The two clients. Each only carries out the requests and pauses of the calls in `steps`."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import httpx

from kerneljudge.client import steps
from kerneljudge.client.steps import Connection, Request, Steps

RETRY_SECONDS = 300.0
# Further calls of an async client wait for their turn. That keeps it below a server's limits on waiting jobs and
# requests, and below a process's usual limit on open files.
CALLS_AT_ONCE = 200

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_LIMITS = httpx.Limits(max_connections=None)


def _plain(
    call: Callable[Concatenate[Connection, Arguments], Steps[Value]],
) -> Callable[Concatenate["Client", Arguments], Value]:
    @wraps(call)
    def method(client: "Client", /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
        running = call(client, *arguments, **named)
        try:
            step = next(running)
            while True:
                try:
                    answer = client._take(step)
                except httpx.TransportError as error:
                    step = running.throw(error)
                else:
                    step = running.send(answer)
        except StopIteration as end:
            return cast(Value, end.value)

    return method


def _awaitable(
    call: Callable[Concatenate[Connection, Arguments], Steps[Value]],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Value]]:
    @wraps(call)
    async def method(client: "AsyncClient", /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
        async with client._turns:
            running = call(client, *arguments, **named)
            try:
                step = next(running)
                while True:
                    try:
                        answer = await client._take(step)
                    except httpx.TransportError as error:
                        step = running.throw(error)
                    else:
                        step = running.send(answer)
            except StopIteration as end:
                return cast(Value, end.value)

    return method


class Client(Connection):
    """Threads may share one.

    The server and the token default to KERNELJUDGE_SERVER and KERNELJUDGE_TOKEN, and else to the last login's. A
    request that meets an outage or a spent limit is sent again for up to `retry_seconds`, and never counts twice.
    `language` is that of the server's refusals, such as "zh".
    """

    def __init__(
        self,
        server: str | None = None,
        token: str | None = None,
        *,
        retry_seconds: float = RETRY_SECONDS,
        language: str = "en",
    ) -> None:
        super().__init__(server, token, retry_seconds)
        self._http = httpx.Client(limits=_LIMITS, **self.login.http_options(language))

    evaluate = _plain(steps.evaluate)
    evaluate_all = _plain(steps.evaluate_all)
    send = _plain(steps.send)
    get = _plain(steps.get)
    cancel = _plain(steps.cancel)
    send_batch = _plain(steps.send_batch)
    get_batch = _plain(steps.get_batch)
    evaluations_of = _plain(steps.evaluations_of)
    list_batches = _plain(steps.list_batches)
    cancel_batch = _plain(steps.cancel_batch)
    submit = _plain(steps.submit)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _take(self, step: Request | float) -> httpx.Response | None:
        if isinstance(step, Request):
            return self._http.request(step.method, step.path, **step.options)
        time.sleep(step)
        return None


class AsyncClient(Connection):
    """As `Client`, for asyncio."""

    def __init__(
        self,
        server: str | None = None,
        token: str | None = None,
        *,
        retry_seconds: float = RETRY_SECONDS,
        language: str = "en",
    ) -> None:
        super().__init__(server, token, retry_seconds)
        self._http = httpx.AsyncClient(limits=_LIMITS, **self.login.http_options(language))
        self._turns = asyncio.Semaphore(CALLS_AT_ONCE)

    evaluate = _awaitable(steps.evaluate)
    evaluate_all = _awaitable(steps.evaluate_all)
    send = _awaitable(steps.send)
    get = _awaitable(steps.get)
    cancel = _awaitable(steps.cancel)
    send_batch = _awaitable(steps.send_batch)
    get_batch = _awaitable(steps.get_batch)
    evaluations_of = _awaitable(steps.evaluations_of)
    list_batches = _awaitable(steps.list_batches)
    cancel_batch = _awaitable(steps.cancel_batch)
    submit = _awaitable(steps.submit)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def _take(self, step: Request | float) -> httpx.Response | None:
        if isinstance(step, Request):
            return await self._http.request(step.method, step.path, **step.options)
        await asyncio.sleep(step)
        return None
