from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Body

from kerneljudge.api.dependencies import TOKEN_OPTIONAL, Anyone, Lister, SignedIn, TheSite
from kerneljudge.api.routes.cleanup import Confirm
from kerneljudge.api.routes.preconditions import Revision
from kerneljudge.contest.cleanup import contests as cleanup
from kerneljudge.contest.contests import copying, planning, views
from kerneljudge.contest.contests.plans import ContestPlan
from kerneljudge.contest.inputs import Zone

router = APIRouter(prefix="/contests", tags=["contests"])


@router.get("", openapi_extra=TOKEN_OPTIONAL)
def list_contests(site: TheSite, viewer: Anyone, lister: Lister) -> list[views.ContestSummary]:
    return lister.send(views.list_contests(site, viewer, lister.paging))


@router.post("", status_code=201)
def create_contest(site: TheSite, viewer: SignedIn, plan: ContestPlan) -> views.ContestView:
    """Organizers. Its problems are hidden from now until it starts, unless an earlier contest has shown them."""
    return planning.create_contest(site, viewer, plan)


@router.get("/{slug}", openapi_extra=TOKEN_OPTIONAL)
def get_contest(site: TheSite, viewer: Anyone, slug: str) -> views.ContestView:
    return views.get_contest(site, viewer, slug)


@router.put("/{slug}")
def update_contest(
    site: TheSite, viewer: SignedIn, slug: str, plan: ContestPlan, revision: Revision = None
) -> views.ContestView:
    """Organizers. Replaces the whole plan: send back what `GET` gives, changed."""
    return planning.update_contest(site, viewer, slug, plan, revision=revision)


@router.delete("/{slug}", status_code=204)
def delete_contest(site: TheSite, viewer: SignedIn, slug: str, confirm: Confirm = False) -> None:
    """Organizers. One that has not started needs no `confirm`."""
    cleanup.delete(site, viewer, slug, confirmed=confirm)


@router.post("/{slug}/copy", status_code=201)
def copy_contest(
    site: TheSite,
    viewer: SignedIn,
    slug: str,
    new_slug: Annotated[str, Body()],
    starts_at: Annotated[datetime, Body()],
    title: Annotated[str, Body()] = "",
    zone: Annotated[Zone | None, Body()] = None,
) -> views.ContestView:
    """Organizers. The same plan with no entrants. Its times move as far as the start does, by the clock of `zone`."""
    return copying.copy_contest(site, viewer, slug, new_slug, starts_at, title=title, zone=zone or UTC)


@router.post("/{slug}/end")
def end_contest(site: TheSite, viewer: SignedIn, slug: str) -> views.ContestView:
    """Organizers. Ends a running contest now, late days and extensions too. Its leaders are then measured again."""
    return planning.end_contest(site, viewer, slug)


@router.post("/{slug}/unfreeze")
def unfreeze_contest(site: TheSite, viewer: SignedIn, slug: str) -> views.ContestView:
    """Organizers. Shows everyone the results that came after the freeze."""
    return planning.unfreeze(site, viewer, slug)
