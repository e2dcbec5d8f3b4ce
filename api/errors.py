"""Every error leaves as JSON with one sentence in `detail`."""

import logging
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import Scope

from kerneljudge.contest.database import OUTAGES
from kerneljudge.contest.errors import NotSignedIn, Refusal, TooMany
from kerneljudge.judge.text import Text, say
from kerneljudge.judge.translation import ENGLISH, Language, first_known

log = logging.getLogger(__name__)

# Spelled out, because FastAPI would give a model the media type of the route's own answer, such as an event stream.
_ERROR = {"title": "Error", "type": "object", "properties": {"detail": {"type": "string"}}, "required": ["detail"]}
RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"description": description, "content": {"application/json": {"schema": _ERROR}}}
    for status, description in {
        400: "The body cannot be parsed.",
        401: "A token is needed, or the one sent is wrong, expired or revoked.",
        403: "The caller may not do this.",
        404: "It does not exist, or is hidden from the caller.",
        409: "It cannot be done in the present state.",
        412: "The resource has changed since the `revision` in `If-Match`.",
        413: "The body is over the limit.",
        422: "A value is not valid.",
        429: "A quota or a rate limit is spent. See `Retry-After`.",
        503: "The database is out of reach. Try again.",
    }.items()
}


def language_of(scope: Scope) -> Language:
    return first_known(Headers(scope=scope).get("accept-language", ""))


def told(scope: Scope, sentence: Text) -> str:
    """For a refusal that is made before any route is reached."""
    return language_of(scope).tell(sentence)


def refusal_response(refusal: Refusal, language: Language = ENGLISH) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if isinstance(refusal, NotSignedIn) else {}
    if isinstance(refusal, TooMany):
        headers["Retry-After"] = str(refusal.retry_after_seconds)
    return JSONResponse({"detail": _printable(language.tell(refusal.text))}, refusal.status, headers)


def outage_response(error: Exception, language: Language = ENGLISH) -> JSONResponse:
    log.error("the database is out of reach: %s", error)
    return JSONResponse(
        {"detail": language.tell(say("The database is out of reach. Try again."))}, 503, {"Retry-After": "5"}
    )


def handle(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    async def refused(request: Request, refusal: Refusal) -> JSONResponse:
        return refusal_response(refusal, language_of(request.scope))

    @app.exception_handler(RequestValidationError)
    async def malformed(_request: Request, error: RequestValidationError) -> JSONResponse:
        # Without the values, which may be passwords.
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()[:5]]
        return JSONResponse({"detail": _printable(" ".join(faults))}, 422)

    async def unavailable(request: Request, error: Exception) -> JSONResponse:
        return outage_response(error, language_of(request.scope))

    for outage in OUTAGES:
        app.add_exception_handler(outage, unavailable)

    @app.exception_handler(Exception)
    async def failed(request: Request, _error: Exception) -> JSONResponse:
        return JSONResponse({"detail": told(request.scope, say("The server failed. Its log says why."))}, 500)


def _printable(sentence: str) -> str:
    """JSON can bring in half a surrogate pair, which UTF-8 cannot send back."""
    return sentence.encode(errors="replace").decode()
