"""Cancelling evaluations, and deleting them with all that they hold."""

from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, select
from sqlalchemy.orm import Session

from kerneljudge.contest import audit, queue
from kerneljudge.contest.errors import Conflict
from kerneljudge.contest.evaluations import views
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.evaluations import StoredBatch, StoredEvaluation
from kerneljudge.contest.tables.queue import OPEN, Job
from kerneljudge.contest.viewer import Viewer
from kerneljudge.evaluation import Evaluation, EvaluationBatch
from kerneljudge.judge.text import say

# In one transaction, so that other writers wait only briefly. The sweeper comes again each second.
REMOVED_AT_ONCE = 200


def cancel(site: Site, viewer: Viewer, evaluation_id: int) -> Evaluation:
    with site.writing() as db:
        evaluation = views.find(db, site.settings, viewer, StoredEvaluation, evaluation_id)
        cancel_all(db, StoredEvaluation.id == evaluation.id)
        if not evaluation.job or evaluation.job.state is not queue.JobState.CANCELLED:
            raise Conflict(say("This evaluation has ended already."))
        _record(db, viewer, "evaluation.cancel", evaluation)
        return views.view_of(site.settings, evaluation)


def cancel_batch(site: Site, viewer: Viewer, batch_id: int) -> EvaluationBatch:
    """Those of its items that have ended keep their results."""
    with site.writing() as db:
        batch = views.find(db, site.settings, viewer, StoredBatch, batch_id)
        cancel_all(db, StoredEvaluation.batch_id == batch.id)
        _record(db, viewer, "evaluation.cancel_batch", batch)
        return views.batch_view(db, site.settings, batch)


def cancel_all(db: Session, which: ColumnElement[bool]) -> None:
    theirs = Job.state.in_(OPEN) & exists().where(StoredEvaluation.job_id == Job.id, which)
    # All are locked first, since cancelling one takes locks that the worker of another may wait for.
    for job in db.scalars(select(Job).where(theirs).order_by(Job.id).with_for_update(of=Job)).all():
        queue.cancel(db, job)


def remove_expired(site: Site) -> None:
    until = views.expired_until(site.settings)
    expired = select(StoredEvaluation.id).where(StoredEvaluation.created_at <= until)
    with site.writing() as db:
        if ids := db.scalars(expired.order_by(StoredEvaluation.created_at).limit(REMOVED_AT_ONCE)).all():
            cancel_all(db, which := StoredEvaluation.id.in_(ids))
            job_ids = db.scalars(delete(StoredEvaluation).where(which).returning(StoredEvaluation.job_id)).all()
            # A job's row is the record of its charge, so one that a quota still counts must stay.
            uncounted = Job.finished_at < now() - timedelta(seconds=site.settings.quota_window_seconds)
            db.execute(delete(Job).where(Job.id.in_(job_ids), uncounted))
        emptied = ~exists().where(StoredEvaluation.batch_id == StoredBatch.id)
        db.execute(delete(StoredBatch).where(StoredBatch.created_at <= until, emptied))


def _record(db: Session, viewer: Viewer, action: str, row: StoredEvaluation | StoredBatch) -> None:
    if row.author_id != viewer.id:
        audit.record(db, viewer, action, row.id, entrant=db.get_one(Entrant, row.author_id).name)
