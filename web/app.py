"""The pages as an app of their own, to be mounted at the root behind the API's routes."""

from fastapi import Depends, FastAPI, Response
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from kerneljudge.contest.site import Site
from kerneljudge.web import errors, light_client
from kerneljudge.web.forms import check_form_token
from kerneljudge.web.rendering import STATIC
from kerneljudge.web.repeats import act_once
from kerneljudge.web.routes import ROUTERS
from kerneljudge.web.routes.client import download_wheel
from kerneljudge.web.security import SecurityHeaders
from kerneljudge.web.visit import Visiting

# The preferences are the language and the theme.
OPEN_TO_VISITORS = ("/sign-in", "/sign-up", "/sign-out", "/reset-password", "/preferences")


class Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        if scope["query_string"].startswith(b"v="):
            response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        return response


class HeadAsGet:
    """Monitors and link checkers send HEAD. The server leaves out the body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app({**scope, "method": "GET"} if scope.get("method") == "HEAD" else scope, receive, send)


async def refuse_visitors(visit: Visiting) -> None:
    """On a private site. Every route depends on this, so a new one is closed too."""
    if visit.site.settings.private and not visit.path.startswith(OPEN_TO_VISITORS):
        visit.viewer.require_user()


def create_pages(site: Site) -> ASGIApp:
    # The form is read first, so that someone whose session has ended gets back what they had typed.
    checks = [Depends(check_form_token), Depends(refuse_visitors), Depends(act_once, scope="function")]
    app = FastAPI(openapi_url=None, dependencies=checks)
    app.state.site = site
    for router in ROUTERS:
        app.include_router(router)
    app.add_route(light_client.ADDRESS, download_wheel)
    # Pages are not compressed: their length would tell of the form token in them.
    app.mount("/static", GZipMiddleware(Assets(directory=STATIC), compresslevel=5))
    errors.install(app)
    return SecurityHeaders(HeadAsGet(app))
