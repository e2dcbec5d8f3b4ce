"""What organizers do to entrants and their results. Each has a reason, goes into the audit log, and can be undone."""

from sqlalchemy import select

from kerneljudge.contest import audit, inputs, revisions
from kerneljudge.contest.accounts import names, tokens
from kerneljudge.contest.contests.registrations import find_registration
from kerneljudge.contest.errors import Conflict, Forbidden
from kerneljudge.contest.evaluations import removal
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.schedule import find_contest
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions import intake
from kerneljudge.contest.tables.accounts import Entrant, Role, TokenKind, User
from kerneljudge.contest.tables.evaluations import StoredEvaluation
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_submission
from kerneljudge.judge.text import say


def disqualify_submission(site: Site, viewer: Viewer, submission_id: int, reason: str | None) -> None:
    """With no reason it counts again. The entrant's next best takes its place."""
    viewer.require_organizer()
    with site.writing() as db:
        submission = find_submission(db, viewer, submission_id)
        updating.lock_problems(db, [submission.problem_id])
        submission.disqualified_for = _reason(reason)
        action = "submission.reinstate" if reason is None else "submission.disqualify"
        audit.record_about(db, viewer, action, submission, **_given(submission.disqualified_for))
        updating.rebuild(db, [submission.problem_id])


def disqualify_entrant(site: Site, viewer: Viewer, contest_slug: str, name: str, reason: str | None) -> None:
    """From one contest. With no reason they are back in it."""
    viewer.require_organizer()
    with site.writing() as db:
        contest = find_contest(db, contest_slug)
        registration = find_registration(db, contest, name)
        subject = f"{contest.slug}/{registration.entrant.name}"
        registration.disqualified_for = _reason(reason)
        action = "entrant.reinstate" if reason is None else "entrant.disqualify"
        audit.record(db, viewer, action, subject, **_given(registration.disqualified_for))
        updating.rebuild(db, [entry.problem_id for entry in contest.problems])


def ban(site: Site, viewer: Viewer, name: str, reason: str | None) -> None:
    """A user or a team, from the whole site and its leaderboards. With no reason the ban is lifted.

    What a user has sent for a team goes too, and what its other members have sent stays.
    """
    viewer.require_organizer()
    with site.writing() as db:
        entrant = names.find(db, Entrant, name)
        if isinstance(entrant, User):
            if entrant.role is not Role.CONTESTANT:
                raise Forbidden(say("Only a contestant can be banned. An admin can change the role first."))
            if reason is not None:
                tokens.revoke_all(db, entrant, TokenKind.SESSION)
        entrant.ban_reason = _reason(reason)
        action = "account.unban" if reason is None else "account.ban"
        audit.record(db, viewer, action, entrant.name, **_given(entrant.ban_reason))
        theirs = (Submission.entrant_id == entrant.id) | (Submission.author_id == entrant.id)
        updating.rebuild(db, db.scalars(select(Submission.problem_id).where(theirs).distinct()).all())
    if reason is not None:
        # Apart, because a worker locks a job first and its problem second.
        with site.writing() as db:
            intake.cancel_all(db, theirs)
        _cancel_evaluations(site, entrant)


def allow_evaluations(site: Site, viewer: Viewer, name: str, allowed: bool) -> None:
    """Taking it back cancels the user's evaluations that have not ended. They can still read the others."""
    viewer.require_organizer()
    with site.writing() as db:
        user = names.find(db, User, name)
        if not allowed and user.role is not Role.CONTESTANT:
            raise Conflict(say("An organizer may always send evaluations. An admin can change the role."))
        intake.lock_entrants(db, Viewer.of(user))
        user.may_evaluate = allowed
        audit.record(db, viewer, "user.allow_evaluations" if allowed else "user.disallow_evaluations", user.name)
    if not allowed:
        _cancel_evaluations(site, user)


def _cancel_evaluations(site: Site, entrant: Entrant) -> None:
    with site.writing() as db:
        removal.cancel_all(db, (StoredEvaluation.author_id == entrant.id) | (StoredEvaluation.entrant_id == entrant.id))


def set_quota(site: Site, viewer: Viewer, name: str, seconds: float | None, *, revision: str | None = None) -> None:
    """For one user or team, in place of the contest's or the site's. None goes back to those."""
    viewer.require_organizer()
    with site.writing() as db:
        entrant = names.find(db, Entrant, name)
        revisions.require_current(revision, {"seconds": entrant.quota_seconds}, {"seconds": seconds})
        entrant.quota_seconds = inputs.quota(seconds)
        audit.record(db, viewer, "account.set_quota", entrant.name, seconds=seconds)


def _reason(reason: str | None) -> str | None:
    return None if reason is None else inputs.line(reason, say("The reason"))


def _given(reason: str | None) -> dict[str, str]:
    return {} if reason is None else {"reason": reason}
