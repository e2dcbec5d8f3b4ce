"""Importing a class list: the file, then what would happen, then the links."""

from fastapi import APIRouter, Response, UploadFile

from kerneljudge.contest.class_lists import importing
from kerneljudge.contest.contests import views
from kerneljudge.contest.errors import Invalid
from kerneljudge.judge.text import say
from kerneljudge.web.forms import Field, chosen_file
from kerneljudge.web.visit import Visit, Visiting

router = APIRouter(prefix="/manage/contests/{slug}/class-list")


@router.get("")
def class_list_page(visit: Visiting, slug: str) -> Response:
    visit.viewer.require_organizer()
    return _page(visit, slug, None, renew_links=False)


@router.post("")
def import_class_list(
    visit: Visiting,
    slug: str,
    file: UploadFile | None = None,
    text: Field[str] = "",
    encoding: Field[str] = "",
    renew_links: Field[bool] = False,
    apply: Field[bool] = False,
) -> Response:
    """A page cannot fill a file field, so the preview sends its students on as `text`."""
    visit.viewer.require_organizer()
    if not (chosen := chosen_file(file)) and not text.strip():
        raise Invalid(say("Choose a file, or paste the list."))
    content, encoding = (chosen.content, encoding) if chosen else (text.encode(), "utf-8")
    outcome = importing.import_class_list(
        visit.site,
        visit.viewer,
        slug,
        content,
        origin=visit.origin,
        apply=apply,
        encoding=encoding,
        renew_links=renew_links,
    )
    return _page(visit, slug, outcome, renew_links=renew_links)


def _page(visit: Visit, slug: str, outcome: importing.Import | None, *, renew_links: bool) -> Response:
    return visit.page(
        "manage/class_list.html",
        contest=views.get_contest(visit.site, visit.viewer, slug),
        outcome=outcome,
        renew_links=renew_links,
        most_bytes=importing.MOST_BYTES,
    )
