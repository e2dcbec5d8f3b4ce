"""Refusals and faults, as pages."""

import logging
from urllib.parse import unquote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError, TimeoutError
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope, Send

from kerneljudge.contest.errors import Invalid, NotFound, NotSignedIn, Refusal
from kerneljudge.judge.text import say
from kerneljudge.web.refused import Refused
from kerneljudge.web.rendering import url
from kerneljudge.web.repeats import Repeated
from kerneljudge.web.security import local_address
from kerneljudge.web.visit import Visit

log = logging.getLogger(__name__)


class FormAgain(Response):
    """Answers a refused form with the page that it was on, by asking the app for that page."""

    def __init__(self, request: Request, refusal: Refusal) -> None:
        super().__init__()
        typed = request.state.form
        path, _, query = local_address(str(typed.get("origin", "/"))).partition("?")
        self._app = request.app
        self._scope = dict(request.scope) | {
            "method": "GET",
            "path": unquote(path),
            "raw_path": path.encode(),
            "query_string": query.encode(),
            "path_params": {},
            "state": {},
            "refused": Refused(request.scope["path"], typed, refusal),
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def no_body() -> Message:
            return {"type": "http.request"}

        await self._app(self._scope, no_body, send)


def install(app: FastAPI) -> None:
    app.exception_handler(Refusal)(_refused)
    app.exception_handler(RequestValidationError)(_malformed)
    app.exception_handler(HTTPException)(_unrouted)
    app.exception_handler(Repeated)(_repeated)
    app.exception_handler(OperationalError)(_unavailable)
    app.exception_handler(TimeoutError)(_unavailable)
    app.exception_handler(Exception)(_failed)


def _refused(request: Request, refusal: Refusal) -> Response:
    if hasattr(request.state, "form"):
        return FormAgain(request, refusal)
    visit = Visit(request)
    if isinstance(refusal, NotSignedIn) and not visit.unsent_texts:
        return visit.redirect(url("/sign-in", next=visit.here()))
    visit.identify()
    return visit.page("error.html", status=refusal.status, code=refusal.status, reason=refusal.text)


def _repeated(_request: Request, repeated: Repeated) -> Response:
    return repeated.answer


def _malformed(request: Request, error: RequestValidationError) -> Response:
    place, name = (*error.errors()[0]["loc"], "")[:2]
    if place == "path":
        return _unrouted(request, HTTPException(404))
    return _refused(request, Invalid(say("The field $name is missing, or has a value that it cannot have.", name=name)))


def _unrouted(request: Request, error: HTTPException) -> Response:
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": error.detail}, error.status_code)
    if error.status_code in (404, 405):
        return _refused(request, NotFound(say("There is no page at this address.")))
    return _refused(request, Invalid(say("The form could not be read. Send text of over 1 MiB as a file.")))


def _unavailable(request: Request, error: Exception) -> Response:
    log.error("the database is out of reach: %s", error)
    reason = say("The database is out of reach. Try again in a moment.")
    return Visit(request).page("error.html", status=503, headers={"Retry-After": "5"}, code=503, reason=reason)


def _failed(request: Request, _error: Exception) -> Response:
    """It asks the database nothing, which may be what failed."""
    reason = say("The fault is the server's, and is in its log. Try again in a moment.")
    return Visit(request).page("error.html", status=500, code=500, reason=reason)
