"""The final measurement. Whoever submits most often gets the luckiest run, so at the end the leaders run once more.

It goes in rounds: a leader who turns out slower or wrong makes room for another, who is measured in the next round.
"""

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from kerneljudge.contest import arrivals, audit, queue, schedule
from kerneljudge.contest.queue.sql import clock
from kerneljudge.contest.ranking import scopes, updating
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.queue import OPEN
from kerneljudge.contest.tables.rankings import Best, Ranking
from kerneljudge.contest.tables.submissions import Retrial, Submission
from kerneljudge.contest.viewer import ANONYMOUS


def settle_contests(site: Site) -> None:
    """To be called every few seconds, by any number of processes."""
    with site.reading() as db:
        due = db.scalars(select(Contest.id).where(Contest.closes_at <= clock(db), ~Contest.settled)).all()
    for contest_id in due:
        with site.writing() as db:
            if contest := db.get(Contest, contest_id):
                updating.lock_problems(db, [entry.problem_id for entry in contest.problems])
                db.refresh(contest)
                _settle(db, contest)


def wait_for(db: Session, contest: Contest, problem_id: int) -> None:
    """For a submission that counts. Its server may have been silent for so long that the contest was settled."""
    if contest.closes_at <= now():
        updating.share_problem(db, problem_id)
        updating.unsettle(db, contest)


def forget(db: Session, contest: Contest) -> None:
    db.execute(delete(Retrial).where(Retrial.contest_id == contest.id))


def _settle(db: Session, contest: Contest) -> None:
    batch = f"final:{contest.id}"
    unjudged = exists().where(
        queue.Job.state.in_(OPEN), queue.Job.id == Submission.job_id, schedule.submitted_in(contest)
    )
    # Stored comes before judged, so that a submission cannot pass from the one state to the other unseen.
    if contest.settled or contest.closes_at > clock(db) or not arrivals.all_stored(db, contest.closes_at):
        return
    if queue.open_jobs(db, batch=batch) or db.scalar(select(unjudged)):
        return
    leaders = _unmeasured_leaders(db, contest)
    for submission in leaders:
        job = queue.enqueue(
            db,
            queue.JobKind.REMEASURE,
            problem_version_id=submission.version_id,
            board=submission.board,
            entrant=submission.entrant.queue_key,
            submission_id=submission.id,
            batch=batch,
        )
        db.add(Retrial.of(submission, submission.version_id, job.id, contest_id=contest.id))
    if leaders:
        audit.record(db, ANONYMOUS, "contest.remeasure", contest.slug, submissions=len(leaders))
    contest.settled = not leaders


def _unmeasured_leaders(db: Session, contest: Contest) -> list[Submission]:
    """Those whose rank is within the number of finalists, ties included."""
    measured = exists().where(Retrial.contest_id == contest.id, Retrial.submission_id == Submission.id)
    leaders: list[Submission] = []
    for ranking in db.scalars(select(Ranking).filter_by(scope=scopes.live_scope(contest))).all():
        query = select(Submission).join(Best, Best.submission_id == Submission.id).where(Best.ranking_id == ranking.id)
        if first_out := next((tier for tier in ranking.time_tiers if tier.ahead >= contest.finalists), None):
            query = query.where(Best.time_us < first_out.key)
        leaders += db.scalars(query.where(~measured).order_by(Best.time_us))
    return leaders
