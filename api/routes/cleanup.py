from typing import Annotated

from fastapi import APIRouter, Body, Query

from kerneljudge.api.dependencies import SignedIn, TheSite
from kerneljudge.contest.cleanup import accounts, contests, problems
from kerneljudge.contest.cleanup.dependents import Dependents

router = APIRouter(tags=["renaming and deleting"])

Confirm = Annotated[bool, Query(description="Without it the answer is 409, and says what would be deleted.")]
New = Annotated[str, Body(embed=True)]


@router.get("/users/{name}/dependents")
def get_dependents_of_user(site: TheSite, viewer: SignedIn, name: str) -> Dependents:
    """Admins. What renaming or deleting a user or a team would do."""
    return accounts.dependents_of(site, viewer, name)


@router.post("/users/{name}/rename")
def rename_user(site: TheSite, viewer: SignedIn, name: str, to: New) -> dict[str, str]:
    """Admins. A user or a team."""
    return {"name": accounts.rename(site, viewer, name, to)}


@router.delete("/users/{name}", status_code=204)
def delete_user(site: TheSite, viewer: SignedIn, name: str, confirm: Confirm = False) -> None:
    """Admins. A user or a team, with their submissions."""
    accounts.delete(site, viewer, name, confirmed=confirm)


@router.get("/problems/{slug}/dependents")
def get_dependents_of_problem(site: TheSite, viewer: SignedIn, slug: str) -> Dependents:
    """Organizers. What renaming or deleting it would do."""
    return problems.dependents_of(site, viewer, slug)


@router.post("/problems/{slug}/rename")
def rename_problem(site: TheSite, viewer: SignedIn, slug: str, to: New) -> dict[str, str]:
    """Organizers. Gives it another slug."""
    return {"name": problems.rename(site, viewer, slug, to)}


@router.delete("/problems/{slug}", status_code=204)
def delete_problem(site: TheSite, viewer: SignedIn, slug: str, confirm: Confirm = False) -> None:
    """Organizers. With its versions and submissions."""
    problems.delete(site, viewer, slug, confirmed=confirm)


@router.get("/contests/{slug}/dependents")
def get_dependents_of_contest(site: TheSite, viewer: SignedIn, slug: str) -> Dependents:
    """Organizers. What renaming or deleting it would do."""
    return contests.dependents_of(site, viewer, slug)


@router.post("/contests/{slug}/rename")
def rename_contest(site: TheSite, viewer: SignedIn, slug: str, to: New) -> dict[str, str]:
    """Organizers. Gives it another slug."""
    return {"name": contests.rename(site, viewer, slug, to)}
