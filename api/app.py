"""The API as one application. `serve` adds the pages and the health routes to it."""

from fastapi import APIRouter, Depends, FastAPI
from fastapi.responses import JSONResponse

from kerneljudge import __version__
from kerneljudge.api import errors
from kerneljudge.api.admission import Admission
from kerneljudge.api.body_limit import BodyLimit
from kerneljudge.api.private_site import OPENAPI, refuse_visitors
from kerneljudge.api.routes import (
    accounts,
    batches,
    class_lists,
    cleanup,
    contests,
    contributions,
    courses,
    entrants,
    evaluations,
    leaderboards,
    messages,
    problems,
    rejudges,
    status,
    submissions,
    teams,
    users,
)
from kerneljudge.api.uploads import SignedUploads
from kerneljudge.contest.site import Site

PREFIX = "/api/v1"
DESCRIPTION = """
Send `Authorization: Bearer TOKEN`. An error is JSON with a `detail` that says what to do.
A list is a JSON array, paged by `page` and `per_page`, with the headers `X-Total-Count` and `Link`.
"""


def create_app(site: Site) -> FastAPI:
    app = FastAPI(
        title="kerneljudge",
        version=__version__,
        description=DESCRIPTION.strip(),
        # FastAPI's own explorers load from a CDN.
        docs_url=None,
        redoc_url=None,
        # FastAPI's own route for it has no dependencies.
        openapi_url=None,
        dependencies=[Depends(refuse_visitors)],
    )
    app.add_api_route(OPENAPI, lambda: JSONResponse(app.openapi()), methods=["GET", "HEAD"], include_in_schema=False)
    app.state.site = site
    # A request passes them from the last to the first.
    app.add_middleware(SignedUploads, prefix=PREFIX)
    app.add_middleware(Admission)
    app.add_middleware(BodyLimit)
    errors.handle(app)
    api = APIRouter(prefix=PREFIX, responses=errors.RESPONSES, generate_unique_id_function=lambda route: route.name)
    for resource in (
        problems,
        submissions,
        batches,
        evaluations,
        leaderboards,
        contests,
        entrants,
        courses,
        class_lists,
        messages,
        contributions,
        rejudges,
        accounts,
        teams,
        users,
        cleanup,
        status,
    ):
        api.include_router(resource.router)
    app.include_router(api)
    return app
