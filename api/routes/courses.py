from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, Response

from kerneljudge.api.dependencies import Lister, Paged, SignedIn, TheSite, attachment, file_of
from kerneljudge.contest.courses import choices, export, extensions, grades, sources
from kerneljudge.contest.spreadsheets import XLSX_TYPE

router = APIRouter(tags=["courses"])


@router.get("/contests/{slug}/grades")
def get_grades(site: TheSite, viewer: SignedIn, paging: Paged, slug: str, search: str = "") -> grades.Gradebook:
    """`own` has the caller's grades, deadlines and submissions left. Only organizers get `entries`."""
    return grades.get_grades(site, viewer, slug, paging, search=search)


@router.get(
    "/contests/{slug}/grades.{format}",
    response_class=Response,
    responses=file_of(XLSX_TYPE, "text/csv", "application/json"),
)
def export_grades(site: TheSite, viewer: SignedIn, slug: str, format: export.GradeFormat) -> Response:
    """Organizers. One row for each student, with their student number."""
    return attachment(export.export_grades(site, viewer, slug, format))


@router.get("/contests/{slug}/sources.zip", response_class=Response, responses=file_of("application/zip"))
def download_sources(site: TheSite, viewer: SignedIn, slug: str, problem: str | None = None) -> Response:
    """Organizers. Every submission that is graded or on a leaderboard of the contest, with an index."""
    return attachment(sources.download_sources(site, viewer, slug, problem))


@router.get("/contests/{slug}/extensions")
def list_extensions(site: TheSite, viewer: SignedIn, lister: Lister, slug: str) -> list[extensions.ExtensionView]:
    """Organizers."""
    return lister.send(extensions.list_extensions(site, viewer, slug, lister.paging))


@router.put("/contests/{slug}/entrants/{name}/extension")
def grant_extension(
    site: TheSite,
    viewer: SignedIn,
    slug: str,
    name: str,
    due_at: Annotated[datetime, Body()],
    problem: Annotated[str | None, Body()] = None,
    reason: Annotated[str, Body()] = "",
) -> list[extensions.ExtensionView]:
    """Organizers. With no `problem`: on each one that is due earlier. It may reach past the contest's end."""
    return extensions.grant(site, viewer, slug, name, due_at, problem=problem, reason=reason)


@router.delete("/contests/{slug}/entrants/{name}/extension", status_code=204)
def revoke_extension(site: TheSite, viewer: SignedIn, slug: str, name: str, problem: str | None = None) -> None:
    """Organizers. With no `problem`: all of theirs."""
    extensions.revoke(site, viewer, slug, name, problem=problem)


@router.put("/submissions/{id}/final", status_code=204)
def choose_final(site: TheSite, viewer: SignedIn, id: int) -> None:
    """It counts in place of the entrant's best, in a contest with `chooses_final`."""
    choices.choose(site, viewer, id)


@router.delete("/submissions/{id}/final", status_code=204)
def unchoose_final(site: TheSite, viewer: SignedIn, id: int) -> None:
    """The entrant's best counts again."""
    choices.choose(site, viewer, id, chosen=False)
