"""Who takes part in a contest."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from kerneljudge.contest import audit, deadlines, privacy, schedule
from kerneljudge.contest.accounts import names, teams
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict, Forbidden, NotFound
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.schedule import Phase
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant, Team, User
from kerneljudge.contest.tables.contests import Admission, Contest, Registration, StandingsShown
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_contest
from kerneljudge.judge.text import say


@dataclass(frozen=True, kw_only=True)
class RegistrationView:
    # The name of a user or a team.
    user: str
    # None for a user. After the end: those who were in the team then.
    members: list[str] | None
    created_at: datetime
    disqualified: bool
    # For organizers and for the entrant.
    disqualified_for: str | None
    pseudonym: str | None = None
    # For organizers, from a class list.
    student_number: str | None = None
    student_name: str | None = None


def register(site: Site, viewer: Viewer, slug: str) -> RegistrationView:
    """The viewer's team, if they have one and the contest is for teams. Otherwise the viewer."""
    user_id = viewer.require_user()
    with site.writing() as db:
        take_turns(db, teams.MEMBERSHIP_LOCK)
        contest = find_contest(db, viewer, slug)
        if known := schedule.registration_of(db, viewer, contest):
            return _view(viewer, known)
        if contest.admission is Admission.BY_ORGANIZER:
            raise Forbidden(say("Only an organizer can register you for this contest."))
        user = db.get_one(User, user_id)
        return _view(viewer, enter(db, contest, user.team if user.team and contest.max_team_size > 1 else user))


def withdraw(site: Site, viewer: Viewer, slug: str) -> None:
    viewer.require_user()
    with site.writing() as db:
        contest = find_contest(db, viewer, slug)
        registration = schedule.registration_of(db, viewer, contest)
        if registration is None:
            raise NotFound(say("You are not registered for this contest."))
        if registration.disqualified_for is not None:
            raise Forbidden(
                say("You are disqualified from this contest: $reason", reason=registration.disqualified_for)
            )
        if contest.private:
            raise Forbidden(say("Only an organizer can take you out of a private contest."))
        _remove(db, contest, registration)


def add_entrant(site: Site, viewer: Viewer, slug: str, name: str) -> RegistrationView:
    viewer.require_organizer()
    with site.writing() as db:
        take_turns(db, teams.MEMBERSHIP_LOCK)
        contest, entrant = schedule.find_contest(db, slug), names.find(db, Entrant, name)
        registration = db.get(Registration, (contest.id, entrant.id)) or enter(db, contest, entrant)
        audit.record(db, viewer, "entrant.add", f"{contest.slug}/{entrant.name}")
        return _view(viewer, registration)


def remove_entrant(site: Site, viewer: Viewer, slug: str, name: str) -> None:
    viewer.require_organizer()
    with site.writing() as db:
        contest = schedule.find_contest(db, slug)
        registration = find_registration(db, contest, name)
        audit.record(db, viewer, "entrant.remove", f"{contest.slug}/{registration.entrant.name}")
        _remove(db, contest, registration)


def list_entrants(site: Site, viewer: Viewer, slug: str, paging: Paging = FIRST_PAGE) -> Page[RegistrationView]:
    """Where the standings have no names, only one's own: who came or went, and when, would undo a pseudonym."""
    with site.reading() as db:
        contest = find_contest(db, viewer, slug)
        query = select(Registration).filter_by(contest_id=contest.id)
        if privacy.shown_to(viewer, contest) is not StandingsShown.NAMES:
            query = query.where(Registration.entrant_id.in_(viewer.entrant_ids))
        query = query.order_by(Registration.created_at, Registration.entrant_id).options(
            selectinload(Registration.members)
        )
        return paging.fetch(db, query, lambda registration: _view(viewer, registration))


def find_registration(db: Session, contest: Contest, name: str) -> Registration:
    entrant = names.find(db, Entrant, name)
    if registration := db.get(Registration, (contest.id, entrant.id)):
        return registration
    raise NotFound(say("$name is not registered for this contest.", name=entrant.name))


def enter(db: Session, contest: Contest, entrant: Entrant) -> Registration:
    if schedule.phase_of(contest) is Phase.ENDED:
        raise Conflict(say("This contest has ended. Its problems are open for practice."))
    if isinstance(entrant, Team):
        related = [member.id for member in teams.members(db, entrant.id)]
        if not related:
            raise Conflict(say("The team $name has no members.", name=entrant.name))
        if len(related) > contest.max_team_size:
            raise Conflict(say("Teams in this contest have at most $limit members.", limit=contest.max_team_size))
    else:
        related = [team_id] if (team_id := db.get_one(User, entrant.id).team_id) else []
    twice = select(Registration).where(Registration.contest_id == contest.id, Registration.entrant_id.in_(related))
    if other := db.scalar(twice.limit(1)):
        raise Conflict(say("$name is registered already, and nobody can take part twice.", name=other.entrant.name))
    registration = Registration(contest_id=contest.id, entrant=entrant)
    db.add(registration)
    db.flush()
    teams.enrol_members(db, registration)
    # Only an organizer's can be there, or those from before the contest's times were moved.
    if schedule.has_submitted(db, contest, registration.entrant_id):
        updating.rebuild(db, [entry.problem_id for entry in contest.problems])
    return registration


def _remove(db: Session, contest: Contest, registration: Registration) -> None:
    if schedule.has_submitted(db, contest, registration.entrant_id):
        raise Conflict(say("$name has submitted in this contest, and so stays in it.", name=registration.entrant.name))
    db.delete(registration)
    if contest.overtime_until:
        # It may have been running only for their extension.
        deadlines.work_out(db, contest)
    if privacy.is_apart(contest) and schedule.phase_of(contest) is Phase.ENDED:
        # Their practice has been kept apart with the contest's results until now.
        updating.rebuild(db, [entry.problem_id for entry in contest.problems])


def _view(viewer: Viewer, registration: Registration) -> RegistrationView:
    entrant = registration.entrant
    inside = viewer.is_organizer or entrant.id in viewer.entrant_ids
    return RegistrationView(
        user=entrant.name,
        members=[member.user.name for member in registration.members] if isinstance(entrant, Team) else None,
        created_at=registration.created_at,
        disqualified=registration.disqualified_for is not None,
        disqualified_for=registration.disqualified_for if inside else None,
        pseudonym=registration.pseudonym if inside else None,
        student_number=registration.student_number if viewer.is_organizer else None,
        student_name=registration.student_name if viewer.is_organizer else None,
    )
