from typing import Annotated

from fastapi import APIRouter, Body, Form, Query, Response, UploadFile

from kerneljudge.api.dependencies import TOKEN_OPTIONAL, Anyone, Lister, SignedIn, TheSite, attachment, file_of
from kerneljudge.api.routes.preconditions import Revision
from kerneljudge.contest.problems import browsing, versions

router = APIRouter(tags=["problems"])


@router.get("/problems", openapi_extra=TOKEN_OPTIONAL)
def list_problems(
    site: TheSite, viewer: Anyone, lister: Lister, search: str = "", tag: str = ""
) -> list[browsing.ProblemSummary]:
    return lister.send(browsing.list_problems(site, viewer, search=search, tag=tag, paging=lister.paging))


@router.get("/tags", openapi_extra=TOKEN_OPTIONAL)
def list_tags(site: TheSite, viewer: Anyone) -> dict[str, int]:
    """How many problems have each tag."""
    return browsing.list_tags(site, viewer)


@router.post("/problems", status_code=202)
def upload_problem(
    site: TheSite,
    viewer: SignedIn,
    slug: Annotated[str, Form()],
    file: UploadFile,
    publish: Annotated[bool, Form()] = False,
    board: Annotated[str | None, Form(description="Where the check runs.")] = None,
    use: Annotated[bool, Form(description="Use it once it has passed, unless that would empty a leaderboard.")] = False,
    revision: Revision = None,
) -> versions.VersionView:
    """Organizers. A `.py` or a `.zip`; a slug that exists gets a new version. A worker checks it first."""
    return versions.upload(
        site,
        viewer,
        slug,
        file.filename or "",
        file.file.read(),
        publish=publish,
        board=board,
        use=use,
        revision=revision,
    )


@router.get("/problems/{slug}", openapi_extra=TOKEN_OPTIONAL)
def get_problem(site: TheSite, viewer: Anyone, slug: str) -> browsing.ProblemView:
    return browsing.get_problem(site, viewer, slug)


@router.patch("/problems/{slug}", status_code=204)
def set_published(site: TheSite, viewer: SignedIn, slug: str, published: Annotated[bool, Body(embed=True)]) -> None:
    """Organizers. A contest overrides this: its problems are hidden until it starts, and public from then on."""
    versions.set_published(site, viewer, slug, published)


@router.get("/problems/{slug}/starters", openapi_extra=TOKEN_OPTIONAL)
def get_starter_code(site: TheSite, viewer: Anyone, slug: str) -> dict[str, str]:
    """By file name."""
    return browsing.starter_code(site, viewer, slug)


@router.get(
    "/problems/{slug}/zip", response_class=Response, responses=file_of("application/zip"), openapi_extra=TOKEN_OPTIONAL
)
def download_for_practice(site: TheSite, viewer: Anyone, slug: str) -> Response:
    """The reference, statements, public cases and starter code, as a folder that `kerneljudge judge` takes."""
    return attachment(browsing.download_for_practice(site, viewer, slug))


@router.get("/problems/{slug}/versions")
def list_versions(site: TheSite, viewer: SignedIn, lister: Lister, slug: str) -> list[versions.VersionView]:
    """Organizers."""
    return lister.send(versions.list_versions(site, viewer, slug, lister.paging))


@router.get("/problems/{slug}/versions/{number}")
def get_version(site: TheSite, viewer: SignedIn, slug: str, number: int) -> versions.VersionView:
    """Organizers. Has the report of the check."""
    return versions.get_version(site, viewer, slug, number)


@router.get("/problems/{slug}/versions/{number}/zip", response_class=Response, responses=file_of("application/zip"))
def download_version(site: TheSite, viewer: SignedIn, slug: str, number: int) -> Response:
    """Organizers. Has the hidden cases and the known solutions."""
    return attachment(versions.download_version(site, viewer, slug, number))


@router.post("/problems/{slug}/versions/{number}/use")
def use_version(
    site: TheSite,
    viewer: SignedIn,
    slug: str,
    number: int,
    revision: Revision = None,
    allow_weak: Annotated[
        bool, Query(description="Also if its check refused it, only for being weak. Results are flagged.")
    ] = False,
) -> versions.VersionView:
    """Organizers. Judge with this version from now on. Unless it `keeps_results`, earlier results need a rejudge."""
    return versions.use_version(site, viewer, slug, number, revision=revision, allow_weak=allow_weak)
