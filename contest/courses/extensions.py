"""More time for one entrant. It also holds for what they have sent already, and it may reach past the contest's end."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Select, delete, exists, select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, deadlines, inputs, schedule
from kerneljudge.contest.accounts import teams
from kerneljudge.contest.contests.registrations import find_registration
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Invalid
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import Contest, ContestProblem, Registration
from kerneljudge.contest.tables.courses import Extension
from kerneljudge.contest.tables.problems import Problem
from kerneljudge.contest.tables.submissions import Retrial, Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import say


@dataclass(frozen=True, kw_only=True)
class ExtensionView:
    # The name of a user or a team.
    user: str
    problem: str
    due_at: datetime
    # With the contest's late days.
    closes_at: datetime
    # Only organizers see it.
    reason: str


def grant(
    site: Site, viewer: Viewer, slug: str, name: str, due_at: datetime, *, problem: str | None = None, reason: str = ""
) -> list[ExtensionView]:
    """With no problem: on each one that is due earlier. It replaces an extension that they had there."""
    viewer.require_organizer()
    inputs.moment(due_at, say("The deadline"))
    reason = inputs.line(reason, say("The reason"), required=False)
    with _changing(site, slug, name) as (db, contest, registration):
        entries = schedule.entries_of(contest, problem)
        earlier = [entry for entry in entries if deadlines.deadline_of(contest, entry).due_at < due_at]
        if not earlier:
            raise Invalid(say("An extension must end after the deadline that everyone has."))
        key = {"contest_id": contest.id, "entrant_id": registration.entrant_id}
        terms = {"due_at": due_at, "closes_at": due_at, "reason": reason, "granted_at": now()}
        granted = [db.merge(Extension(**key, problem_id=entry.problem_id, **terms)) for entry in earlier]
        if contest.closes_at <= now() < due_at:
            teams.enrol_members(db, registration)
        _take_effect(db, contest, registration, earlier)
        subject, problems = f"{slug}/{registration.entrant.name}", ", ".join(each.problem.slug for each in earlier)
        audit.record(db, viewer, "entrant.extend", subject, problems=problems, due_at=due_at, reason=reason)
        return [_view(db, each) for each in granted]


def revoke(site: Site, viewer: Viewer, slug: str, name: str, *, problem: str | None = None) -> None:
    """With no problem: all of theirs."""
    viewer.require_organizer()
    with _changing(site, slug, name) as (db, contest, registration):
        own = {each.problem_id: each for each in db.scalars(_of(contest).filter_by(entrant_id=registration.entrant_id))}
        if revoked := [entry for entry in schedule.entries_of(contest, problem) if entry.problem_id in own]:
            for entry in revoked:
                db.delete(own[entry.problem_id])
            _take_effect(db, contest, registration, revoked)
            subject, problems = f"{slug}/{registration.entrant.name}", ", ".join(each.problem.slug for each in revoked)
            audit.record(db, viewer, "entrant.revoke_extension", subject, problems=problems)


def list_extensions(site: Site, viewer: Viewer, slug: str, paging: Paging = FIRST_PAGE) -> Page[ExtensionView]:
    """The newest first."""
    viewer.require_organizer()
    with site.reading() as db:
        order = Extension.granted_at.desc(), Extension.entrant_id, Extension.problem_id
        return paging.fetch(db, _of(schedule.find_contest(db, slug)).order_by(*order), lambda each: _view(db, each))


@contextmanager
def _changing(site: Site, slug: str, name: str) -> Iterator[tuple[Session, Contest, Registration]]:
    with site.writing() as db:
        take_turns(db, "contests")
        contest = schedule.find_contest(db, slug)
        # All of them, since the final measurement must not end while the contest is being opened again.
        updating.lock_problems(db, [entry.problem_id for entry in contest.problems])
        yield db, contest, find_registration(db, contest, name)


def _take_effect(db: Session, contest: Contest, registration: Registration, entries: Sequence[ContestProblem]) -> None:
    deadlines.work_out(db, contest)
    schedule.refuse_overlap(db, contest)
    updating.unsettle(db, contest)
    for entry in entries:
        theirs = Submission.entrant_id == registration.entrant_id, Submission.problem_id == entry.problem_id
        if db.scalar(select(exists().where(*theirs))):
            # A final measurement stands, and would keep their next submission out. Everyone else's is kept.
            measured = Retrial.submission_id.in_(select(Submission.id).where(*theirs))
            db.execute(delete(Retrial).where(Retrial.contest_id == contest.id, measured))
            updating.rebuild(db, [entry.problem_id], changed=[contest.id])


def _of(contest: Contest) -> Select[Extension]:
    return select(Extension).filter_by(contest_id=contest.id)


def _view(db: Session, extension: Extension) -> ExtensionView:
    return ExtensionView(
        user=db.get_one(Entrant, extension.entrant_id).name,
        problem=db.get_one(Problem, extension.problem_id).slug,
        due_at=extension.due_at,
        closes_at=extension.closes_at,
        reason=extension.reason,
    )
