"""Renaming and deleting a user or a team, for admins."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, deadlines, privacy
from kerneljudge.contest.accounts import names, teams
from kerneljudge.contest.accounts.hashing import new_secret
from kerneljudge.contest.cleanup.cascade import Cascade
from kerneljudge.contest.cleanup.dependents import Dependents, dependents, listed
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import DELETED, Entrant, Role, Team, User
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.contributions import Contribution, Decision
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import say


def dependents_of(site: Site, viewer: Viewer, name: str) -> Dependents:
    viewer.require_admin()
    with site.reading() as db:
        entrant = names.find(db, Entrant, name)
        return _dependents(db, entrant, _cascade(db, entrant))


def rename(site: Site, viewer: Viewer, name: str, new_name: str) -> str:
    """Gives the new name as it is stored."""
    viewer.require_admin()
    with site.writing() as db:
        entrant = names.find(db, Entrant, name)
        earlier, entrant.name = entrant.name, names.claim(db, new_name, entrant)
        entrant.name_key = names.key_of(entrant.name)
        audit.record(db, viewer, "account.rename", earlier, name=entrant.name)
        return entrant.name


def delete(site: Site, viewer: Viewer, name: str, *, confirmed: bool = False) -> None:
    admin_id = viewer.require_admin()
    with site.writing() as db:
        take_turns(db, "admins", teams.MEMBERSHIP_LOCK)
        entrant = names.find(db, Entrant, name)
        # The second is for two admins who delete each other at once.
        if entrant.id == admin_id or db.get_one(User, admin_id).role is not Role.ADMIN:
            raise Conflict(say("You cannot delete your own account. Another admin can."))
        cascade = _cascade(db, entrant)
        stated = _dependents(db, entrant, cascade)
        stated.require(confirmed)
        contests = _contests(db, entrant)
        problem_ids = {entry.problem_id for each in contests for entry in each.problems}
        problem_ids.update(cascade.values(Submission.problem_id))
        cascade.lock_jobs()
        updating.lock_problems(db, problem_ids)
        _forget(entrant)
        cascade.carry_out()
        for contest in contests:
            deadlines.work_out(db, contest)
        updating.rebuild(db, problem_ids, changed=[each.id for each in contests])
        audit.record(db, viewer, "account.delete", stated.name, **stated.counts)


def _cascade(db: Session, entrant: Entrant) -> Cascade:
    proposed = select(ProblemVersion.problem_id).join(Contribution, Contribution.version_id == ProblemVersion.id)
    unaccepted = Contribution.entrant_id == entrant.id, Contribution.decision.is_distinct_from(Decision.ACCEPTED)
    return Cascade(db, {Entrant: [entrant.id], Problem: db.scalars(proposed.where(*unaccepted)).all()})


def _contests(db: Session, entrant: Entrant) -> list[Contest]:
    return list(db.scalars(select(Contest).where(Contest.id.in_(privacy.contests_of(entrant.id)))))


def _dependents(db: Session, entrant: Entrant, cascade: Cascade) -> Dependents:
    contests = listed(each.slug for each in _contests(db, entrant))
    problems = listed(db.scalars(select(Problem.slug).where(Problem.contributor_id == entrant.id)))
    members = listed(each.name for each in teams.members(db, entrant.id))
    for_teams = db.scalar(select(func.count()).where(Submission.author_id == entrant.id, ~cascade.rows_of(Submission)))
    if_deleted = [
        say("It leaves these contests, whose standings may change: $names.", names=contests) if contests else None,
        say("These problems stay, without their contributor's name: $names.", names=problems) if problems else None,
        say("These members keep their accounts: $names.", names=members) if members else None,
        say("Submissions that stay with a team, without their author's name: $count.", count=for_teams)
        if for_teams
        else None,
        say("Nobody can sign in to it any more, and its name becomes free."),
    ]
    if_renamed = [
        say("The new name shows everywhere, also in contests that have ended. Links to the old profile stop working."),
        say("A user signs in with the new name. Their password, tokens and results stay."),
    ]
    return dependents(entrant.name, cascade, if_deleted, if_renamed)


def _forget(entrant: Entrant) -> None:
    entrant.name, entrant.name_key, entrant.quota_seconds = DELETED, f"{DELETED} {entrant.id}", None
    # What a banned user sent for a team must not count again.
    entrant.ban_reason = entrant.ban_reason and DELETED
    if isinstance(team := entrant.team if isinstance(entrant, User) else entrant, Team):
        team.join_code = new_secret("kjt")
    if isinstance(entrant, User):
        entrant.role, entrant.password_hash, entrant.affiliation = Role.CONTESTANT, None, ""
        entrant.team, entrant.joined_team_at = None, None
