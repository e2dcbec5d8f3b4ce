"""What one request may cost: the size of its body, and its allowance for the work that follows.

An oversized body is refused by its declared length, or else as soon as too much of it has come. Starlette's own check
has one limit for every route, and answers in plain text.
"""

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kerneljudge.api.errors import told
from kerneljudge.contest.budget import Allowance, allowing
from kerneljudge.contest.settings import MEBIBYTE, Settings
from kerneljudge.judge.text import say

# For the boundaries and the other fields of a form, so that a file of exactly the limit gets through.
FRAMING_BYTES = 128 << 10
JSON_BYTES = MEBIBYTE
# Such a form is decoded on the event loop, one escape at a time. This is enough for 100,000 Chinese characters.
MAX_FORM_ESCAPES = 320_000
# Each wrong one becomes an error object of a kilobyte.
MAX_JSON_VALUES = 10_000

_URL_ENCODED = "application/x-www-form-urlencoded"
_FORMS = ("multipart/form-data", _URL_ENCODED)
_UNESCAPED = bytes(range(128)).replace(b"%", b"")


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        content_type = headers.get("content-type", "").lower()
        limit = _limit(scope["app"].state.site.settings, scope["path"], content_type)
        declared, received = headers.get("content-length", ""), 0
        if declared.isdecimal() and int(declared) > limit + FRAMING_BYTES:
            return await JSONResponse({"detail": _too_large(scope, limit)}, 413)(scope, receive, send)
        parts = _Parts(content_type)

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit + FRAMING_BYTES:
                raise HTTPException(413, _too_large(scope, limit))
            parts.count(message.get("body", b""), last=not message.get("more_body"))
            return message

        with allowing(Allowance()):
            return await self.app(scope, receive_within_limit, send)


def _too_large(scope: Scope, limit: int) -> str:
    return told(scope, say("The request is too large: the limit is $limit MiB.", limit=f"{limit / MEBIBYTE:g}"))


class _Parts:
    """What a body costs to parse depends on how many parts it has. Starlette counts those of a multipart form."""

    def __init__(self, content_type: str) -> None:
        self._content_type, self._escapes, self._json = content_type, 0, bytearray()

    def count(self, chunk: bytes, *, last: bool) -> None:
        if self._content_type.startswith(_URL_ENCODED):
            self._escapes += len(chunk.translate(None, _UNESCAPED))
            if self._escapes > MAX_FORM_ESCAPES:
                raise HTTPException(413, "The form has too much text. Send it as multipart/form-data.")
        elif not self._content_type.startswith(_FORMS):
            self._json += chunk
            if last and _commas(bytes(self._json)) > MAX_JSON_VALUES:
                raise HTTPException(413, f"The request has too many values: the limit is {MAX_JSON_VALUES:,}.")


def _commas(json: bytes) -> int:
    """Between values. In UTF-16, which has zero bytes, a string cannot be told by its bytes, so all of them count."""
    if b"\0" in json:
        return json.count(b",")
    # JSON within the limit has no more quotes than this, and each part costs the event loop time.
    parts = json.replace(rb"\\", b"").replace(rb"\"", b"").split(b'"', 4 * (MAX_JSON_VALUES + 2))
    return sum(outside.count(b",") for outside in parts[::2])


def _limit(settings: Settings, path: str, content_type: str) -> int:
    if path.endswith(("/evaluations", "/evaluation-batches")):
        # A reference beside the source, and JSON's escapes.
        return JSON_BYTES + 2 * settings.max_submission_bytes
    if not content_type.startswith(_FORMS):
        return JSON_BYTES
    return settings.max_submission_bytes if path.endswith("/submissions") else settings.max_upload_bytes
