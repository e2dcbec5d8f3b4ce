"""Users and invitations, for organizers and admins."""

from fastapi import APIRouter, Response

from kerneljudge.contest import moderation
from kerneljudge.contest.accounts import invitations, sign_in, users
from kerneljudge.contest.tables.accounts import Role
from kerneljudge.judge.text import say
from kerneljudge.web.forms import Field
from kerneljudge.web.rendering import url
from kerneljudge.web.visit import Paged, Visiting

router = APIRouter(prefix="/manage")


@router.get("/users")
def list_users(visit: Visiting, paging: Paged, search: str = "") -> Response:
    found = users.list_users(visit.site, visit.viewer, search=search, paging=paging)
    return visit.page("manage/users.html", users=found, search=search)


@router.post("/users")
def create_user(visit: Visiting, name: Field[str] = "", role: Field[Role] = Role.CONTESTANT) -> Response:
    new = users.create_user(visit.site, visit.viewer, name, role)
    advice = say("They sign in with this token, and can then set a password.")
    return visit.secret(say("The token of $name", name=new.user), new.token, advice, back="/manage/users")


@router.post("/users/{name}/role")
def set_role(visit: Visiting, name: str, role: Field[Role], revision: Field[str] = "") -> Response:
    users.set_role(visit.site, visit.viewer, name, role, revision=revision)
    return visit.back(say("Saved."))


@router.post("/users/{name}/quota")
def set_quota(visit: Visiting, name: str, seconds: Field[float | None] = None, revision: Field[str] = "") -> Response:
    moderation.set_quota(visit.site, visit.viewer, name, seconds, revision=revision)
    return visit.back(say("Saved."))


@router.post("/users/{name}/allow-evaluations")
def allow_evaluations(visit: Visiting, name: str) -> Response:
    moderation.allow_evaluations(visit.site, visit.viewer, name, True)
    return visit.back(say("Saved."))


@router.post("/users/{name}/disallow-evaluations")
def disallow_evaluations(visit: Visiting, name: str) -> Response:
    moderation.allow_evaluations(visit.site, visit.viewer, name, False)
    return visit.back(say("Saved."))


@router.post("/users/{name}/ban")
def ban(visit: Visiting, name: str, reason: Field[str] = "") -> Response:
    moderation.ban(visit.site, visit.viewer, name, reason)
    return visit.back(say("Saved."))


@router.post("/users/{name}/unban")
def unban(visit: Visiting, name: str) -> Response:
    moderation.ban(visit.site, visit.viewer, name, None)
    return visit.back(say("Saved."))


@router.post("/users/{name}/reset")
def reset_password(visit: Visiting, name: str) -> Response:
    new = sign_in.start_password_reset(visit.site, visit.viewer, name)
    link = visit.origin + url("/reset-password", code=new.token)
    advice = say("Send them this link. It works once, to set a new password.")
    return visit.secret(say("Password reset for $name", name=new.user), link, advice, back="/manage/users")


@router.get("/invitations")
def list_invitations(visit: Visiting, paging: Paged) -> Response:
    return visit.page(
        "manage/invitations.html", invitations=invitations.list_invitations(visit.site, visit.viewer, paging)
    )


@router.post("/invitations")
def invite(
    visit: Visiting, uses: Field[int], days: Field[int], label: Field[str] = "", role: Field[Role] = Role.CONTESTANT
) -> Response:
    invitation = invitations.invite(visit.site, visit.viewer, label=label, role=role, uses=uses, days=days)
    link = visit.origin + url("/sign-up", invitation=invitation.code)
    return visit.secret(
        say("Your invitation"), link, say("Whoever has this link can sign up."), back="/manage/invitations"
    )


@router.post("/invitations/{invitation_id}/revoke")
def revoke_invitation(visit: Visiting, invitation_id: int) -> Response:
    invitations.revoke_invitation(visit.site, visit.viewer, invitation_id)
    return visit.back(say("Revoked."))
