"""A form that is sent twice, by a double click or a reload, acts once and gives the same answer again."""

import asyncio
import base64
import hashlib
import hmac
import time
from collections.abc import AsyncIterator

import msgspec
from cryptography.fernet import Fernet
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from kerneljudge.contest.accounts import limits, receipts
from kerneljudge.contest.errors import Conflict
from kerneljudge.judge.text import say
from kerneljudge.web.visit import Visit, Visiting

PATIENCE_SECONDS = 30
POLL_SECONDS = 0.1


class Repeated(Exception):
    def __init__(self, answer: Response) -> None:
        self.answer = answer


class _Answer(msgspec.Struct, array_like=True):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes


async def act_once(request: Request, visit: Visiting) -> AsyncIterator[None]:
    """Every route depends on this. A form that does no harm twice has no `form_id`."""
    form = getattr(request.state, "form", FormData())
    if "form_id" not in form or "preview" in form:
        yield
        return
    fingerprint = await run_in_threadpool(fingerprint_of, visit)
    # An answer may hold a token or a session, which the database must not give away.
    digest, cipher = fingerprint[:32].hex(), Fernet(base64.urlsafe_b64encode(fingerprint[32:]))
    if sealed := await _earlier_answer(visit, digest):
        raise Repeated(_unpacked(cipher.decrypt(sealed)))
    try:
        yield
    finally:
        if visit.answer:
            await run_in_threadpool(receipts.complete, visit.site, digest, cipher.encrypt(_packed(visit.answer)))
        else:
            await run_in_threadpool(receipts.release, visit.site, digest)


def fingerprint_of(visit: Visit) -> bytes:
    """64 bytes that only the same browser, sending the same form with the same content, gives again."""
    parts = [visit.path.encode()]
    for name, value in visit.request.state.form.multi_items():
        if isinstance(value, str):
            parts += [name.encode(), value.encode()]
        else:
            parts += [name.encode(), str(value.filename).encode(), hashlib.file_digest(value.file, "sha256").digest()]
            value.file.seek(0)
    return hmac.digest(visit.browser_secret.encode(), msgspec.msgpack.encode(parts), "sha512")


async def _earlier_answer(visit: Visit, digest: str) -> bytes | None:
    """None if this is the first sending. The first click of a double click may still be at work."""
    sender = f"user {visit.viewer.id}" if visit.viewer.signed_in else limits.network_of(visit.address)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while earlier := await run_in_threadpool(receipts.claim, visit.site, digest, sender):
        if earlier.answer:
            return earlier.answer
        if time.monotonic() > deadline:
            raise Conflict(say("This form was sent before, and has had no answer. Look whether it took effect."))
        await asyncio.sleep(POLL_SECONDS)
    return None


def _packed(response: Response) -> bytes:
    return msgspec.msgpack.encode(_Answer(response.status_code, response.raw_headers, bytes(response.body)))


def _unpacked(packed: bytes) -> Response:
    answer = msgspec.msgpack.decode(packed, type=_Answer)
    response = Response(answer.body, answer.status)
    response.raw_headers = answer.headers
    return response
