"""FastAPI parses a form before it asks who sent it. This asks first, so a stranger's upload is never parsed."""

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from kerneljudge.api import errors
from kerneljudge.api.dependencies import identify
from kerneljudge.contest.database import OUTAGES
from kerneljudge.contest.errors import Refusal


class SignedUploads:
    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["method"] in ("POST", "PUT") and scope["path"].startswith(self._prefix):
            request = Request(scope)
            try:
                if request.headers.get("content-type", "").lower().startswith("multipart/"):
                    await identify(request)
            except Refusal as refusal:
                return await errors.refusal_response(refusal, errors.language_of(scope))(scope, receive, send)
            except OUTAGES as error:
                return await errors.outage_response(error)(scope, receive, send)
        return await self._app(scope, receive, send)
