from fastapi import APIRouter, Response

from kerneljudge.api.dependencies import TOKEN_OPTIONAL, Anyone, Lister, Paged, TheSite, attachment, file_of
from kerneljudge.contest.ranking import contributors, export, leaderboards, standings

router = APIRouter(tags=["leaderboards"])


@router.get("/problems/{slug}/leaderboard", openapi_extra=TOKEN_OPTIONAL)
def get_leaderboard(
    site: TheSite,
    viewer: Anyone,
    paging: Paged,
    slug: str,
    board: str | None = None,
    contest: str | None = None,
    sort: leaderboards.Order = leaderboards.Order.SPEEDUP,
) -> leaderboards.Leaderboard:
    """Each entrant's fastest result. With no `board`, the fullest one; with a `contest`, only what counts in it."""
    return leaderboards.get_leaderboard(site, viewer, slug, board=board, contest=contest, sort=sort, paging=paging)


@router.get("/problems/{slug}/records", openapi_extra=TOKEN_OPTIONAL)
def list_records(
    site: TheSite, viewer: Anyone, slug: str, board: str | None = None, contest: str | None = None
) -> list[leaderboards.RecordView]:
    """Each submission that was faster than all before it."""
    return leaderboards.list_records(site, viewer, slug, board=board, contest=contest)


@router.get("/contests/{slug}/standings", openapi_extra=TOKEN_OPTIONAL)
def get_standings(site: TheSite, viewer: Anyone, paging: Paged, slug: str) -> standings.Standings:
    """During a freeze only organizers see what has come since."""
    return standings.get_standings(site, viewer, slug, paging)


@router.get(
    "/contests/{slug}/standings.{format}",
    response_class=Response,
    responses=file_of("text/csv", "application/json"),
    openapi_extra=TOKEN_OPTIONAL,
)
def export_standings(site: TheSite, viewer: Anyone, slug: str, format: export.Format) -> Response:
    return attachment(export.export_standings(site, viewer, slug, format))


@router.get("/contributors")
def list_contributors(site: TheSite, lister: Lister) -> list[contributors.Contributor]:
    """Everyone who has contributed a problem, in a contest or outside one. The most problems come first."""
    return lister.send(contributors.list_contributors(site, lister.paging))
