"""The home page, and the pages about the site itself."""

from typing import Literal

from fastapi import APIRouter, Response

from kerneljudge.contest import boards
from kerneljudge.contest.accounts import profiles, users
from kerneljudge.contest.contests import views as contests
from kerneljudge.contest.paging import Paging
from kerneljudge.contest.problems import browsing
from kerneljudge.contest.submissions import views as submissions
from kerneljudge.web.forms import Field
from kerneljudge.web.languages import choose_language
from kerneljudge.web.visit import LANGUAGE, THEME, Visiting

router = APIRouter()


@router.get("/")
def home(visit: Visiting) -> Response:
    site, viewer = visit.site, visit.viewer
    own = submissions.Filter(own=True)
    return visit.page(
        "home.html",
        has_admin=users.has_admin(site),
        contests=contests.list_contests(site, viewer, Paging(per_page=12)),
        problems=browsing.list_problems(site, viewer, paging=Paging(per_page=20)),
        recent=submissions.list_submissions(site, viewer, own, Paging(per_page=5)).items if viewer.signed_in else [],
        boards=boards.list_boards(site),
    )


@router.get("/status")
def status(visit: Visiting) -> Response:
    workers = boards.list_workers(visit.site, visit.viewer) if visit.viewer.is_organizer else None
    return visit.page("status.html", boards=boards.list_boards(visit.site), workers=workers)


@router.get("/users/{name}")
def profile(visit: Visiting, name: str) -> Response:
    return visit.page("profile.html", profile=profiles.get_profile(visit.site, name, visit.viewer))


@router.get("/guide")
def guide(visit: Visiting) -> Response:
    return visit.page("guide.html")


@router.get("/api-docs")
def explorer(visit: Visiting) -> Response:
    return visit.page("explorer.html")


@router.post("/preferences")
def set_preferences(
    visit: Visiting, language: Field[str] = "", theme: Field[Literal["light", "dark"] | None] = None
) -> Response:
    response = visit.back()
    if language:
        visit.remember(response, LANGUAGE, choose_language(language, "").code)
    if theme:
        visit.remember(response, THEME, theme)
    return response
