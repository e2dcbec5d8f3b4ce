"""What organizers do to entrants and their results. Each has a reason, goes into the audit log, and can be undone."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, inputs, queue
from kerneljudge.contest.accounts import names, tokens
from kerneljudge.contest.contests.registrations import find_registration
from kerneljudge.contest.errors import Forbidden
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.schedule import find_contest
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant, Role, TokenKind, User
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
        submission.disqualified_for = _note(db, viewer, "submission", submission.id, reason)
        updating.rebuild(db, [submission.problem_id])


def disqualify_entrant(site: Site, viewer: Viewer, contest_slug: str, name: str, reason: str | None) -> None:
    """From one contest. With no reason they are back in it."""
    viewer.require_organizer()
    with site.writing() as db:
        contest = find_contest(db, contest_slug)
        registration = find_registration(db, contest, name)
        subject = f"{contest.slug}/{registration.entrant.name}"
        registration.disqualified_for = _note(db, viewer, "entrant", subject, reason)
        updating.rebuild(db, [entry.problem_id for entry in contest.problems])


def ban(site: Site, viewer: Viewer, name: str, reason: str | None) -> None:
    """A user or a team, from the whole site and its leaderboards. With no reason the ban is lifted."""
    viewer.require_organizer()
    with site.writing() as db:
        entrant = names.find(db, Entrant, name)
        if isinstance(entrant, User):
            if entrant.role is not Role.CONTESTANT:
                raise Forbidden(say("Only a contestant can be banned. An admin can change the role first."))
            if reason is not None:
                tokens.revoke_all(db, entrant, TokenKind.SESSION)
        entrant.ban_reason = _note(db, viewer, "account", entrant.name, reason, verbs=("ban", "unban"))
        updating.rebuild(
            db, db.scalars(select(Submission.problem_id).filter_by(entrant_id=entrant.id).distinct()).all()
        )
    if reason is not None:
        # Apart, because a worker locks a job first and its problem second.
        with site.writing() as db:
            waiting = select(queue.Job).filter_by(entrant=entrant.queue_key, kind=queue.JobKind.JUDGE, finished_at=None)
            for job in db.scalars(waiting).all():
                queue.cancel(db, job)


def set_quota(site: Site, viewer: Viewer, name: str, seconds: float | None) -> None:
    """For one user or team, in place of the contest's or the site's. None goes back to those."""
    viewer.require_organizer()
    with site.writing() as db:
        entrant = names.find(db, Entrant, name)
        entrant.quota_seconds = inputs.quota(seconds)
        audit.record(db, viewer, "account.set_quota", entrant.name, seconds=seconds)


def _note(
    db: Session,
    viewer: Viewer,
    kind: str,
    subject: object,
    reason: str | None,
    verbs: tuple[str, str] = ("disqualify", "reinstate"),
) -> str | None:
    do, undo = verbs
    if reason is None:
        audit.record(db, viewer, f"{kind}.{undo}", subject)
        return None
    reason = inputs.line(reason, say("The reason"))
    audit.record(db, viewer, f"{kind}.{do}", subject, reason=reason)
    return reason
