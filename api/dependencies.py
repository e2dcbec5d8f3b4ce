"""What routes ask for: the site, the caller, a page, a file."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from kerneljudge.contest.accounts import tokens
from kerneljudge.contest.download import Download
from kerneljudge.contest.errors import NotSignedIn
from kerneljudge.contest.paging import FIRST_PAGE, MAX_PAGE, MAX_PER_PAGE, Page, Paging
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions.batches import Upload
from kerneljudge.contest.viewer import ANONYMOUS, Viewer
from kerneljudge.judge.text import say

Item = TypeVar("Item")

# The `openapi_extra` of a route that takes `Anyone`.
TOKEN_OPTIONAL: dict[str, Any] = {"security": [{}]}

_bearer = HTTPBearer(auto_error=False)


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


TheSite = Annotated[Site, Depends(_site)]


async def _anyone(
    request: Request, credentials: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Viewer:
    if "viewer" not in request.scope:
        token = credentials and credentials.credentials
        site = await _site(request)
        request.scope["viewer"] = await run_in_threadpool(tokens.authenticate, site, token) if token else ANONYMOUS
    viewer: Viewer = request.scope["viewer"]
    return viewer


Anyone = Annotated[Viewer, Depends(_anyone)]


async def _signed_in(viewer: Anyone) -> Viewer:
    if not viewer.signed_in:
        raise NotSignedIn(say("This needs a token: send the header Authorization: Bearer TOKEN."))
    return viewer


async def identify(request: Request) -> Viewer:
    """What `SignedIn` gives, for a caller that comes before the route."""
    return await _signed_in(await _anyone(request, await _bearer(request)))


async def _address(request: Request) -> str:
    return request.client.host if request.client else ""


async def _paging(
    page: Annotated[int, Query(ge=1, le=MAX_PAGE)] = FIRST_PAGE.page,
    per_page: Annotated[int, Query(ge=1, le=MAX_PER_PAGE)] = FIRST_PAGE.per_page,
) -> Paging:
    return Paging(page, per_page)


SignedIn = Annotated[Viewer, Depends(_signed_in)]
Address = Annotated[str, Depends(_address)]
Paged = Annotated[Paging, Depends(_paging)]
IdempotencyKey = Annotated[
    str | None, Header(description="Makes the request safe to repeat: the same key gives the same answer again.")
]


@dataclass
class _Lister:
    request: Request
    response: Response
    paging: Paged

    def send(self, page: Page[Item]) -> list[Item]:
        self.response.headers["X-Total-Count"] = str(page.total)
        if page.has_next:
            query = self.request.url.include_query_params(page=page.paging.page + 1).query
            self.response.headers["Link"] = f'<?{query}>; rel="next"'
        return page.items


Lister = Annotated[_Lister, Depends()]


def upload_of(file: UploadFile) -> Upload:
    return Upload(file.filename or "", file.file.read())


def attachment(download: Download) -> Response:
    return Response(download.content, media_type=download.media_type, headers=download.headers)


def file_of(*media_types: str) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that gives an attachment."""
    return {200: {"description": "The file.", "content": {media_type: {} for media_type in media_types}}}
