"""Renaming and deleting a problem, for organizers."""

from dataclasses import replace

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, deadlines, inputs, schedule
from kerneljudge.contest.cleanup.cascade import Cascade
from kerneljudge.contest.cleanup.dependents import Dependents, dependents, listed
from kerneljudge.contest.database import take_turns
from kerneljudge.contest.errors import Conflict
from kerneljudge.contest.problems import versions
from kerneljudge.contest.ranking import updating
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.contributions import Contribution
from kerneljudge.contest.tables.problems import Problem, ProblemVersion
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_problem
from kerneljudge.judge.text import say


def dependents_of(site: Site, viewer: Viewer, slug: str) -> Dependents:
    viewer.require_organizer()
    with site.reading() as db:
        problem = find_problem(db, viewer, slug)
        return _dependents(db, problem, Cascade(db, {Problem: [problem.id]}))


def rename(site: Site, viewer: Viewer, slug: str, new_slug: str) -> str:
    viewer.require_organizer()
    new_slug = inputs.slug(new_slug)
    with site.writing() as db:
        problem = find_problem(db, viewer, slug)
        if versions.find_or_add(db, new_slug).id not in (None, problem.id):
            raise Conflict(say("There is a problem $slug already.", slug=new_slug))
        inputs.refuse_lookalike(new_slug, db.scalars(select(Problem.slug).where(Problem.id != problem.id)).all())
        problem.slug = new_slug
        own = db.scalars(select(ProblemVersion).filter_by(problem_id=problem.id)).all()
        for version in own:
            # A problem with no title of its own is called by its slug.
            if version.listing.title == slug:
                version.listing = replace(version.listing, title=new_slug)
        proposal = update(Contribution).where(Contribution.version_id.in_([version.id for version in own]))
        db.execute(proposal.values(slug=new_slug))
        audit.record(db, viewer, "problem.rename", slug, slug=new_slug)
        return new_slug


def delete(site: Site, viewer: Viewer, slug: str, *, confirmed: bool = False) -> None:
    viewer.require_organizer()
    with site.writing() as db:
        take_turns(db, "contests")
        problem = find_problem(db, viewer, slug)
        cascade, contests = Cascade(db, {Problem: [problem.id]}), schedule.contests_with(db, problem.id)
        stated = _dependents(db, problem, cascade)
        stated.require(confirmed)
        cascade.lock_jobs()
        updating.lock_problems(db, [problem.id])
        cascade.carry_out()
        for contest in contests:
            deadlines.work_out(db, contest)
        audit.record(db, viewer, "problem.delete", slug, **stated.counts)


def _dependents(db: Session, problem: Problem, cascade: Cascade) -> Dependents:
    contests = listed(each.slug for each in schedule.contests_with(db, problem.id))
    leaves = say("It leaves these contests, whose standings may change: $names.", names=contests)
    if_renamed = [
        say("Links, scripts and commands that use the old slug stop working."),
        say("Its versions, submissions, leaderboards and contests stay."),
    ]
    return dependents(problem.slug, cascade, [leaves if contests else None], if_renamed)
