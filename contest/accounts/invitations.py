"""Codes that let people sign up."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, inputs
from kerneljudge.contest.accounts.hashing import new_secret, secret_digest
from kerneljudge.contest.errors import Conflict, Forbidden, NotFound
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.settings import Settings, SignUp
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Invitation, Role
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import say


@dataclass(frozen=True)
class InvitationView:
    id: int
    label: str
    role: Role
    uses_left: int
    expires_at: datetime
    # Only when it is made.
    code: str | None = None


def invite(
    site: Site, viewer: Viewer, *, label: str = "", role: Role = Role.CONTESTANT, uses: int = 1, days: int = 14
) -> InvitationView:
    viewer.require_organizer()
    if role is not Role.CONTESTANT:
        viewer.require_admin()
    if site.settings.sign_up is SignUp.CLOSED:
        raise Conflict(
            say(
                "Sign-up is closed, also to those who are invited. "
                "An admin can add users, or start the judge with KERNELJUDGE_SIGN_UP=invitation."
            )
        )
    inputs.within(uses, say("The number of uses"), 1, 100_000)
    inputs.within(days, say("The number of days"), 1, 365)
    code = new_secret("kji")
    invitation = Invitation(
        digest=secret_digest(code),
        label=inputs.line(label, say("The label"), required=False),
        role=role,
        uses_left=uses,
        expires_at=now() + timedelta(days=days),
    )
    with site.writing() as db:
        db.add(invitation)
        db.flush()
        audit.record(db, viewer, "invitation.create", invitation.id, label=invitation.label, role=role, uses=uses)
        return _view(invitation, code)


def list_invitations(site: Site, viewer: Viewer, paging: Paging = FIRST_PAGE) -> Page[InvitationView]:
    viewer.require_organizer()
    query = select(Invitation).where(Invitation.uses_left > 0, Invitation.expires_at > now())
    with site.reading() as db:
        return paging.fetch(db, query.order_by(Invitation.id.desc()), _view)


def revoke_invitation(site: Site, viewer: Viewer, invitation_id: int) -> None:
    viewer.require_organizer()
    with site.writing() as db:
        invitation = inputs.by_id(db, Invitation, invitation_id)
        if invitation is None:
            raise NotFound(say("There is no such invitation."))
        invitation.uses_left = 0
        audit.record(db, viewer, "invitation.revoke", invitation_id, label=invitation.label)


def admit(db: Session, settings: Settings, code_digest: str | None) -> Role:
    """The role of a newcomer. Uses up their invitation, if they bring one."""
    if settings.sign_up is SignUp.CLOSED:
        raise Forbidden(say("Sign-up is closed. Ask an organizer for an account."))
    if code_digest is None:
        if settings.sign_up is SignUp.INVITATION:
            raise Forbidden(say("You need an invitation to sign up."))
        return Role.CONTESTANT
    invitation = db.scalar(select(Invitation).where(Invitation.digest == code_digest).with_for_update())
    if invitation is None or invitation.uses_left == 0 or invitation.expires_at <= now():
        raise Forbidden(say("This invitation is wrong, expired or used up."))
    invitation.uses_left -= 1
    return invitation.role


def _view(row: Invitation, code: str | None = None) -> InvitationView:
    return InvitationView(row.id, row.label, row.role, row.uses_left, row.expires_at, code)
