"""Teams. A user is in at most one, and its members share their submissions, their rank and their quota."""

from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, schedule
from kerneljudge.contest.accounts import limits, names
from kerneljudge.contest.accounts.hashing import new_secret
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict, Forbidden, NotFound
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Team, User
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import Contest, RegisteredMember, Registration
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import say

# Joining, leaving and registering for a contest each check what the others change.
MEMBERSHIP_LOCK = "membership"
# Each keeps its name for good, and has a turn of its own in the queue.
TEAMS_PER_WINDOW = 5


@dataclass(frozen=True)
class TeamView:
    name: str
    # The first is the captain.
    members: list[str]
    join_code: str


def own_team(site: Site, viewer: Viewer) -> TeamView | None:
    with site.reading() as db:
        team = db.get_one(User, viewer.require_user()).team
        return _view(db, team) if team else None


def create_team(site: Site, viewer: Viewer, name: str) -> TeamView:
    with site.writing() as db:
        user = _unattached(db, viewer)
        limits.spend(db, {f"team {user.id}": TEAMS_PER_WINDOW})
        team = Team(name=names.claim(db, name), name_key=names.key_of(name), join_code=new_secret("kjt"))
        user.team, user.joined_team_at = team, now()
        db.flush()
        return _view(db, team)


def join_team(site: Site, viewer: Viewer, join_code: str) -> TeamView:
    with site.writing() as db:
        user = _unattached(db, viewer)
        code = join_code.strip()
        team = db.scalar(select(Team).where(Team.join_code == code)) if code.isprintable() else None
        if team is None or team.ban_reason is not None:
            raise NotFound(say("No team has this code."))
        contests = _unfinished_contests(db, team.id)
        limit = min([site.settings.max_team_size, *(contest.max_team_size for contest in contests)])
        if len(members(db, team.id)) >= limit:
            raise Conflict(say("This team is full: the limit is $limit.", limit=limit))
        if both := [contest for contest in _unfinished_contests(db, user.id) if contest in contests]:
            raise Conflict(say("You and this team are both registered for $contest.", contest=both[0].title))
        user.team, user.joined_team_at = team, now()
        for contest in contests:
            enrol_members(db, db.get_one(Registration, (contest.id, team.id)))
        return _view(db, team)


def remove_member(site: Site, viewer: Viewer, name: str) -> None:
    """People remove themselves, and a captain anyone. During one of the team's contests only an organizer can."""
    viewer.require_user()
    with site.writing() as db:
        take_turns(db, MEMBERSHIP_LOCK)
        user = names.find(db, User, name)
        if user.team is None:
            raise NotFound(say("$name is in no team.", name=user.name))
        if viewer.is_organizer:
            audit.record(db, viewer, "team.remove_member", user.team.name, member=user.name)
        elif viewer.id not in (user.id, members(db, user.team.id)[0].id):
            raise Forbidden(say("Only the team's captain may remove another member."))
        elif running := [each for each in _unfinished_contests(db, user.team.id) if each.starts_at <= now()]:
            raise Conflict(say("Nobody can leave the team until $contest has ended.", contest=running[0].title))
        # Whoever has left knows the old code.
        user.team.join_code = new_secret("kjt")
        for contest in _unfinished_contests(db, user.team.id):
            _strike_off(db, contest, db.get_one(Registration, (contest.id, user.team.id)), user)
        user.team, user.joined_team_at = None, None


def members(db: Session, team_id: int) -> list[User]:
    return list(db.scalars(select(User).where(User.team_id == team_id).order_by(User.joined_team_at, User.id)))


def enrol_members(db: Session, registration: Registration) -> None:
    """Add the team's members of today to those who compete in it."""
    enrolled = {each.user_id for each in registration.members}
    registration.members += [
        RegisteredMember(user=user, joined_at=user.joined_team_at)
        for user in members(db, registration.entrant_id)
        if user.id not in enrolled
    ]


def _strike_off(db: Session, contest: Contest, registration: Registration, user: User) -> None:
    registration.members = [each for each in registration.members if each.user_id != user.id]
    if schedule.has_submitted(db, contest, registration.entrant_id):
        updating.rebuild(db, [entry.problem_id for entry in contest.problems])
    elif not registration.members:
        db.delete(registration)


def _unattached(db: Session, viewer: Viewer) -> User:
    user_id = viewer.require_user()
    take_turns(db, MEMBERSHIP_LOCK)
    user = db.get_one(User, user_id)
    if user.team:
        raise Conflict(say("You are in the team $team already. Leave it first.", team=user.team.name))
    return user


def _unfinished_contests(db: Session, entrant_id: int) -> list[Contest]:
    query = select(Contest).join(Registration).where(Registration.entrant_id == entrant_id, Contest.closes_at > now())
    return list(db.scalars(query))


def _view(db: Session, team: Team) -> TeamView:
    return TeamView(team.name, [member.name for member in members(db, team.id)], team.join_code)
