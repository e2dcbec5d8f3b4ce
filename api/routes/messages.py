from typing import Annotated

from fastapi import APIRouter, Body

from kerneljudge.api.dependencies import TOKEN_OPTIONAL, Anyone, Lister, SignedIn, TheSite
from kerneljudge.api.routes.preconditions import Revision
from kerneljudge.contest.contests import messages
from kerneljudge.contest.viewer import ANONYMOUS

router = APIRouter(prefix="/contests/{slug}", tags=["contests"])


@router.get("/announcements", openapi_extra=TOKEN_OPTIONAL)
def list_announcements(
    site: TheSite, lister: Lister, slug: str, viewer: Anyone = ANONYMOUS
) -> list[messages.AnnouncementView]:
    return lister.send(messages.list_announcements(site, slug, lister.paging, viewer))


@router.post("/announcements", status_code=201)
def announce(
    site: TheSite, viewer: SignedIn, slug: str, text: Annotated[str, Body(embed=True)]
) -> messages.AnnouncementView:
    """Organizers."""
    return messages.announce(site, viewer, slug, text)


@router.put("/announcements/{id}")
def edit_announcement(
    site: TheSite, viewer: SignedIn, slug: str, id: int, text: Annotated[str, Body(embed=True)], revision: Revision
) -> messages.AnnouncementView:
    """Organizers."""
    return messages.edit_announcement(site, viewer, slug, id, text, revision=revision)


@router.delete("/announcements/{id}", status_code=204)
def remove_announcement(site: TheSite, viewer: SignedIn, slug: str, id: int, revision: Revision) -> None:
    """Organizers."""
    messages.remove_announcement(site, viewer, slug, id, revision=revision)


@router.get("/clarifications", openapi_extra=TOKEN_OPTIONAL)
def list_clarifications(site: TheSite, viewer: Anyone, lister: Lister, slug: str) -> list[messages.ClarificationView]:
    """The caller's own, and those that were answered in public."""
    return lister.send(messages.list_clarifications(site, viewer, slug, lister.paging))


@router.post("/clarifications", status_code=201)
def ask_question(
    site: TheSite,
    viewer: SignedIn,
    slug: str,
    question: Annotated[str, Body()],
    problem: Annotated[str | None, Body()] = None,
) -> messages.ClarificationView:
    return messages.ask(site, viewer, slug, question, problem)


@router.put("/clarifications/{id}/answer")
def answer_question(
    site: TheSite,
    viewer: SignedIn,
    slug: str,
    id: int,
    text: Annotated[str, Body()],
    public: Annotated[bool, Body()] = False,
    revision: Revision = None,
) -> messages.ClarificationView:
    """Organizers. A public answer shows the question to everyone, but not who asked."""
    return messages.answer(site, viewer, slug, id, text, public=public, revision=revision)
