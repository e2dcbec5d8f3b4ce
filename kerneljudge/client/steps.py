"""Each call of the client, written once for plain and async use.

A call is a generator that does no input or output itself. It yields a `Request` and is sent the response, or it yields
a number of seconds to sleep. `clients` does both for it.
"""

import json
import logging
import math
import random
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, field
from http import HTTPStatus
from itertools import count
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from kerneljudge.client.errors import OverLimit, Refused, Unreachable, raise_for_status, talking_to
from kerneljudge.client.logins import Login
from kerneljudge.evaluation import Candidate, Evaluation, EvaluationBatch, ListedBatch
from kerneljudge.judge.result import Mode, Result

# Of one request. Proxies cut a connection that has been silent for a minute.
WAIT_SECONDS = 30.0
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30.0
POLL_SECONDS = 0.5
PROGRESS_SECONDS = 2.0
PER_PAGE = 100
# Of one batch. A server that takes less says so, and then gets half.
MOST_ITEMS = 500
MOST_BYTES = 6 << 20

log = logging.getLogger("kerneljudge.client")


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    # For httpx.
    options: dict[str, Any] = field(default_factory=dict)


Value = TypeVar("Value")
Steps = Generator[Request | float, Any, Value]


class Connection:
    def __init__(self, server: str | None, token: str | None, retry_seconds: float) -> None:
        self.login = Login.find(server, token)
        self.retry_seconds = retry_seconds


@dataclass(frozen=True)
class _Submission:
    id: int
    state: str
    result: Result | None = None


def evaluate(client: Connection, candidate: Candidate, *, timeout: float = math.inf) -> Steps[Evaluation]:
    """Send it, and wait for its end. After `timeout` seconds it is given as it stands, and goes on."""
    sent = yield from send(client, candidate)
    return (yield from get(client, sent.id, wait=timeout))


def send(client: Connection, candidate: Candidate, *, key: str | None = None) -> Steps[Evaluation]:
    """With a `key` of your own, sending it again gives the same evaluation, even after your program has restarted."""
    return _call(client, Evaluation, _post("evaluations", _encoded(candidate), key))


def get(client: Connection, evaluation_id: int, *, wait: float = 0) -> Steps[Evaluation]:
    """It waits up to `wait` seconds for the end. `math.inf` is allowed."""
    return _awaited(client, Evaluation, f"evaluations/{evaluation_id}", wait, lambda answer: answer.has_ended)


def cancel(client: Connection, evaluation_id: int) -> Steps[Evaluation]:
    return _call(client, Evaluation, Request("POST", f"evaluations/{evaluation_id}/cancel"))


def send_batch(
    client: Connection, candidates: Iterable[Candidate], *, name: str = "", key: str | None = None
) -> Steps[EvaluationBatch]:
    """As one batch, which a server takes up to a size. `evaluate_all` takes any number."""
    return _call(client, EvaluationBatch, _batch_request(map(_encoded, candidates), name, key))


def get_batch(client: Connection, batch_id: int, *, wait: float = 0) -> Steps[EvaluationBatch]:
    """It waits up to `wait` seconds for all its items to end."""
    return _awaited(client, EvaluationBatch, f"evaluation-batches/{batch_id}", wait, lambda answer: answer.finished)


def evaluations_of(client: Connection, batch_id: int) -> Steps[list[Evaluation]]:
    """A batch's items with their whole results, in the order in which they were sent."""
    return _listed(client, list[Evaluation], f"evaluation-batches/{batch_id}/evaluations")


def list_batches(client: Connection, *, own: bool = True) -> Steps[list[ListedBatch]]:
    """The newest first. Without `own`, an organizer gets everyone's."""
    return _listed(client, list[ListedBatch], "evaluation-batches", own=own)


def cancel_batch(client: Connection, batch_id: int) -> Steps[EvaluationBatch]:
    return _call(client, EvaluationBatch, Request("POST", f"evaluation-batches/{batch_id}/cancel"))


def evaluate_all(
    client: Connection,
    candidates: Iterable[Candidate],
    *,
    name: str = "",
    progress: Callable[[EvaluationBatch], None] = lambda batch: None,
) -> Steps[list[Evaluation]]:
    """Any number, in batches as large as the server and your quota take. The results are in the same order.

    It waits for a spent quota however long that takes.
    `progress` is given a batch when it has been sent, and then every few seconds while it is the oldest that runs.
    """
    unsent, running, done = deque(map(_encoded, candidates)), deque[int](), list[Evaluation]()
    most = MOST_ITEMS
    while unsent or running:
        # One batch waits behind the one that runs, so that the devices never stand idle.
        if unsent and len(running) < 2:
            items = _first(unsent, most)
            # Waiting is right only when there is nothing to collect, and no smaller batch to try.
            patience = math.inf if len(items) == 1 and not running else 0
            try:
                batch = yield from _call(client, EvaluationBatch, _batch_request(items, name, None), patience)
            except Refused as refusal:
                over_limit = isinstance(refusal, OverLimit)
                if not (over_limit and running):
                    if len(items) == 1 or not (over_limit or refusal.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE):
                        raise
                    most = len(items) // 2
                    continue
            else:
                running.append(batch.id)
                progress(batch)
                for _ in items:
                    unsent.popleft()
                most = min(most + most // 2 + 1, MOST_ITEMS)
                continue
        while True:
            progress(batch := (yield from get_batch(client, running[0], wait=PROGRESS_SECONDS)))
            if batch.finished:
                break
        done += yield from evaluations_of(client, running.popleft())
    return done


def submit(
    client: Connection,
    problem: str,
    source: str | bytes,
    *,
    filename: str = "solution.py",
    board: str | None = None,
    mode: Mode = Mode.RANKED,
    key: str | None = None,
) -> Steps[Result | None]:
    """To a problem that the server has, and wait for the result. None if it is cancelled."""
    options = {
        "files": {"file": (filename, source)},
        "data": {"mode": str(mode)} | ({"board": board} if board else {}),
        "headers": _idempotent(key),
    }
    sent = yield from _call(
        client, _Submission, Request("POST", f"problems/{quote(problem, safe='')}/submissions", options)
    )
    while True:
        found = yield from _call(client, _Submission, Request("GET", f"submissions/{sent.id}"))
        if found.state in ("finished", "cancelled"):
            return found.result
        yield POLL_SECONDS


def _call(client: Connection, kind: type[Value], request: Request, patience: float | None = None) -> Steps[Value]:
    """Every request is safe to repeat. `patience` takes the place of `retry_seconds` for a spent limit."""
    server, pause = client.login.server, FIRST_PAUSE_SECONDS
    deadlines: dict[type, float] = {}
    while True:
        try:
            with talking_to(server):
                response: httpx.Response = yield request
                raise_for_status(server, response)
                return msgspec.json.decode(response.content, type=kind)
        except (Unreachable, OverLimit) as error:
            allowed = patience if patience is not None and isinstance(error, OverLimit) else client.retry_seconds
            # An outage that has passed does not count against the next one.
            deadlines = {type(error): deadlines.get(type(error), time.monotonic() + allowed)}
            if (left := deadlines[type(error)] - time.monotonic()) <= 0:
                raise
            # At random, so that the many calls of one loop do not all come back together.
            seconds = min((error.retry_after or pause) * random.uniform(1, 1.5), left)
            log.warning("Trying again in %.1f s. %s", seconds, error)
        yield seconds
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


def _awaited(
    client: Connection, kind: type[Value], path: str, seconds: float, has_ended: Callable[[Value], bool]
) -> Steps[Value]:
    deadline = time.monotonic() + seconds
    while True:
        wait = max(0.0, min(deadline - time.monotonic(), WAIT_SECONDS))
        answer = yield from _call(client, kind, Request("GET", path, {"params": {"wait": f"{wait:.3f}"}}))
        if has_ended(answer) or time.monotonic() >= deadline:
            return answer


def _listed(client: Connection, kind: type[list[Value]], path: str, **query: object) -> Steps[list[Value]]:
    items: list[Value] = []
    for page in count(1):
        request = Request("GET", path, {"params": {**query, "page": page, "per_page": PER_PAGE}})
        items += (more := (yield from _call(client, kind, request)))
        if len(more) < PER_PAGE:
            break
    return items


def _encoded(candidate: Candidate) -> bytes:
    """Without defaults, which are most of a large batch's values. Text that is not valid is the server's to refuse."""
    defaults = vars(Candidate(reference="", source=""))
    given = {name: value for name, value in vars(candidate).items() if value != defaults[name]}
    text = json.dumps({"reference": "", "source": ""} | given, ensure_ascii=False)
    return text.encode(errors="backslashreplace")


def _first(items: Iterable[bytes], most: int) -> list[bytes]:
    first, size = list[bytes](), 0
    for item in items:
        size += len(item)
        if first and (len(first) == most or size > MOST_BYTES):
            break
        first.append(item)
    return first


def _batch_request(items: Iterable[bytes], name: str, key: str | None) -> Request:
    return _post("evaluation-batches", b'{"name":%s,"items":[%s]}' % (json.dumps(name).encode(), b",".join(items)), key)


def _post(path: str, body: bytes, key: str | None) -> Request:
    return Request("POST", path, {"content": body, "headers": {"Content-Type": "application/json"} | _idempotent(key)})


def _idempotent(key: str | None) -> dict[str, str]:
    """A header holds only ASCII."""
    return {"Idempotency-Key": quote(key) if key else str(uuid.uuid4())}
