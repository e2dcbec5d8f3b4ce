"""Renaming and deleting a contest, for organizers."""

from sqlalchemy import delete as delete_rows
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, privacy, schedule
from kerneljudge.contest.cleanup.cascade import Cascade
from kerneljudge.contest.cleanup.dependents import Dependents, dependents, listed
from kerneljudge.contest.contests.planning import rename_contest as rename
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.schedule import Phase
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.contributions import Contribution
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.tables.queue import DeviceAffinity
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import problem_is_public, problem_is_public_among
from kerneljudge.judge.text import say

__all__ = ["delete", "dependents_of", "rename"]


def dependents_of(site: Site, viewer: Viewer, slug: str) -> Dependents:
    viewer.require_organizer()
    with site.reading() as db:
        contest = schedule.find_contest(db, slug)
        return _dependents(db, contest, _cascade(db, contest))


def delete(site: Site, viewer: Viewer, slug: str, *, confirmed: bool = False) -> None:
    """One that has not started needs no confirmation."""
    viewer.require_organizer()
    with site.writing() as db:
        take_turns(db, "contests")
        contest = schedule.find_contest(db, slug)
        cascade, problem_ids = _cascade(db, contest), [entry.problem_id for entry in contest.problems]
        stated = _dependents(db, contest, cascade)
        stated.require(confirmed or schedule.phase_of(contest) is Phase.UPCOMING)
        cascade.lock_jobs()
        updating.lock_problems(db, problem_ids)
        if privacy.is_apart(contest):
            proposed = select(ProblemVersion.problem_id).join(
                Contribution, Contribution.version_id == ProblemVersion.id
            )
            credited = update(Problem).where(Problem.id.in_(proposed.where(Contribution.contest_id == contest.id)))
            db.execute(credited.values(contributor_id=None))
        db.execute(delete_rows(DeviceAffinity).filter_by(batch=f"final:{contest.id}"))
        cascade.carry_out()
        updating.rebuild(db, problem_ids, changed=())
        audit.record(db, viewer, "contest.delete", slug, **stated.counts)


def _cascade(db: Session, contest: Contest) -> Cascade:
    """What a contest has kept apart goes with it. Left behind, it would be on the all-time leaderboards, with names."""
    kept = privacy.submission_belongs_to((Contest.id == contest.id) & privacy.keeps_results_apart())
    own = select(Submission.id).where(Submission.problem_id.in_([each.problem_id for each in contest.problems]), kept)
    return Cascade(db, {Contest: [contest.id], Submission: db.scalars(own).all()})


def _dependents(db: Session, contest: Contest, cascade: Cascade) -> Dependents:
    own = select(Problem.slug).where(Problem.id.in_([entry.problem_id for entry in contest.problems]))
    before, after = (
        set(db.scalars(own.where(each)))
        for each in (problem_is_public(), problem_is_public_among(Contest.id != contest.id))
    )
    staying = db.scalar(select(func.count()).where(schedule.submitted_in(contest), ~cascade.rows_of(Submission)))
    if_deleted = [
        say("Its standings are deleted, and its problems stay."),
        say("Submissions that stay, as practice: $count.", count=staying) if staying else None,
        say("The results that its freeze holds back are shown.") if staying and schedule.is_frozen(contest) else None,
        say("These problems become public: $names.", names=listed(after - before)) if after - before else None,
        say("These problems become hidden: $names.", names=listed(before - after)) if before - after else None,
    ]
    if_renamed = [
        say("Links, scripts and commands that use the old slug stop working."),
        say("Its title, entrants, submissions and standings stay."),
    ]
    return dependents(contest.slug, cascade, if_deleted, if_renamed)
