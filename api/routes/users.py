from typing import Annotated

from fastapi import APIRouter, Body

from kerneljudge.api.dependencies import TOKEN_OPTIONAL, Anyone, Lister, SignedIn, TheSite
from kerneljudge.contest import moderation
from kerneljudge.contest.accounts import invitations, profiles, sign_in, tokens, users
from kerneljudge.contest.tables.accounts import Role
from kerneljudge.contest.viewer import ANONYMOUS

router = APIRouter(tags=["users"])


@router.get("/users")
def list_users(site: TheSite, viewer: SignedIn, lister: Lister, search: str = "") -> list[users.Account]:
    """Organizers."""
    return lister.send(users.list_users(site, viewer, search=search, paging=lister.paging))


@router.post("/users", status_code=201)
def create_user(
    site: TheSite, viewer: SignedIn, name: Annotated[str, Body()], role: Annotated[Role, Body()] = Role.CONTESTANT
) -> tokens.NewToken:
    """Admins. The account has no password: its owner signs in with the token."""
    return users.create_user(site, viewer, name, role)


@router.get("/users/{name}", openapi_extra=TOKEN_OPTIONAL)
def get_profile(site: TheSite, name: str, viewer: Anyone = ANONYMOUS) -> profiles.ProfileView:
    """Of a user or a team."""
    return profiles.get_profile(site, name, viewer)


@router.put("/users/{name}/role")
def set_role(site: TheSite, viewer: SignedIn, name: str, role: Annotated[Role, Body(embed=True)]) -> users.Account:
    """Admins."""
    return users.set_role(site, viewer, name, role)


@router.post("/users/{name}/password-reset", status_code=201)
def start_password_reset(site: TheSite, viewer: SignedIn, name: str) -> tokens.NewToken:
    """Admins. Ends the user's password, tokens, sessions and linked providers. Pass `token` on to them."""
    return sign_in.start_password_reset(site, viewer, name)


@router.put("/users/{name}/ban", status_code=204)
def ban(site: TheSite, viewer: SignedIn, name: str, reason: Annotated[str, Body(embed=True)]) -> None:
    """Organizers. A user or a team. Their results leave the leaderboards, and their jobs are cancelled."""
    moderation.ban(site, viewer, name, reason)


@router.delete("/users/{name}/ban", status_code=204)
def lift_ban(site: TheSite, viewer: SignedIn, name: str) -> None:
    """Organizers."""
    moderation.ban(site, viewer, name, None)


@router.put("/users/{name}/quota", status_code=204)
def set_quota(site: TheSite, viewer: SignedIn, name: str, seconds: Annotated[float, Body(embed=True)]) -> None:
    """Organizers. For a user or a team, in place of the contest's or the site's."""
    moderation.set_quota(site, viewer, name, seconds)


@router.delete("/users/{name}/quota", status_code=204)
def clear_quota(site: TheSite, viewer: SignedIn, name: str) -> None:
    """Organizers."""
    moderation.set_quota(site, viewer, name, None)


@router.put("/users/{name}/may-evaluate", status_code=204)
def allow_evaluations(site: TheSite, viewer: SignedIn, name: str) -> None:
    """Organizers. Lets a user send evaluations, whose reference is the user's own code."""
    moderation.allow_evaluations(site, viewer, name, True)


@router.delete("/users/{name}/may-evaluate", status_code=204)
def disallow_evaluations(site: TheSite, viewer: SignedIn, name: str) -> None:
    """Organizers. The user's evaluations that have not ended are cancelled."""
    moderation.allow_evaluations(site, viewer, name, False)


@router.get("/invitations")
def list_invitations(site: TheSite, viewer: SignedIn, lister: Lister) -> list[invitations.InvitationView]:
    """Organizers. Those that can still be used."""
    return lister.send(invitations.list_invitations(site, viewer, lister.paging))


@router.post("/invitations", status_code=201)
def invite(
    site: TheSite,
    viewer: SignedIn,
    label: Annotated[str, Body()] = "",
    role: Annotated[Role, Body()] = Role.CONTESTANT,
    uses: Annotated[int, Body()] = 1,
    days: Annotated[int, Body()] = 14,
) -> invitations.InvitationView:
    """Organizers; for any role above contestant, admins. The code is shown only this once."""
    return invitations.invite(site, viewer, label=label, role=role, uses=uses, days=days)


@router.delete("/invitations/{id}", status_code=204)
def revoke_invitation(site: TheSite, viewer: SignedIn, id: int) -> None:
    """Organizers."""
    invitations.revoke_invitation(site, viewer, id)
