"""Evaluations and their batches, for their authors and for organizers."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import aclosing
from datetime import datetime, timedelta
from typing import TypeVar

from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload, undefer

from kerneljudge.contest import inputs, queue
from kerneljudge.contest.errors import NotFound
from kerneljudge.contest.paging import FIRST_PAGE, Page, Paging
from kerneljudge.contest.queue.watching import watcher_of
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.evaluations import StoredBatch, StoredEvaluation
from kerneljudge.contest.tables.queue import OPEN, Job, JobState
from kerneljudge.contest.viewer import Viewer
from kerneljudge.evaluation import ENDED, Evaluation, EvaluationBatch, EvaluationItem, ListedBatch, State
from kerneljudge.judge.batch import Sample, summarize_samples
from kerneljudge.judge.feedback import feedback
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import say

# A request then ends, and the client's next one has its token checked again.
LONGEST_WAIT_SECONDS = 600

Stored = TypeVar("Stored", StoredEvaluation, StoredBatch)


def lifetime(settings: Settings) -> timedelta:
    return timedelta(hours=settings.evaluation_hours)


def find(db: Session, settings: Settings, viewer: Viewer, table: type[Stored], row_id: int) -> Stored:
    """One that has expired is gone at once, although the sweeper may take a while to delete it."""
    user_id, row = viewer.require_user(), inputs.by_id(db, table, row_id)
    if (
        row is None
        or row.created_at <= expired_until(settings)
        or not (row.author_id == user_id or viewer.is_organizer)
    ):
        hours = f"{settings.evaluation_hours:g}"
        raise NotFound(say("There is no such evaluation or batch. Each is removed after $hours hours.", hours=hours))
    return row


def expired_until(settings: Settings) -> datetime:
    return now() - lifetime(settings)


def get_evaluation(site: Site, viewer: Viewer, evaluation_id: int) -> Evaluation:
    with site.reading() as db:
        evaluation = find(db, site.settings, viewer, StoredEvaluation, evaluation_id)
        return view_of(site.settings, evaluation, queue.status(db, evaluation.job) if evaluation.job else None)


def get_batch(site: Site, viewer: Viewer, batch_id: int) -> EvaluationBatch:
    with site.reading() as db:
        return batch_view(db, site.settings, find(db, site.settings, viewer, StoredBatch, batch_id))


def list_of_batch(site: Site, viewer: Viewer, batch_id: int, paging: Paging = FIRST_PAGE) -> Page[Evaluation]:
    """With their results, in the order in which they were sent."""
    with site.reading() as db:
        batch = find(db, site.settings, viewer, StoredBatch, batch_id)
        query = select(StoredEvaluation).filter_by(batch_id=batch.id).order_by(StoredEvaluation.id)
        whole = query.options(undefer(StoredEvaluation.result), selectinload(StoredEvaluation.job))
        return paging.fetch(db, whole, lambda evaluation: view_of(site.settings, evaluation))


def list_batches(site: Site, viewer: Viewer, *, own: bool = False, paging: Paging = FIRST_PAGE) -> Page[ListedBatch]:
    """The newest first. An organizer gets everyone's, unless `own`."""
    user_id = viewer.require_user()
    query = select(StoredBatch).where(StoredBatch.created_at > expired_until(site.settings))
    if own or not viewer.is_organizer:
        query = query.filter_by(author_id=user_id)
    with site.reading() as db:
        page = paging.fetch(
            db, query.options(selectinload(StoredBatch.author)).order_by(StoredBatch.id.desc()), lambda batch: batch
        )
        counting = (
            select(StoredEvaluation.batch_id, func.count(), func.count().filter(Job.state.in_(OPEN)))
            .outerjoin(StoredEvaluation.job)
            .where(StoredEvaluation.batch_id.in_([batch.id for batch in page.items]))
            .group_by(StoredEvaluation.batch_id)
        )
        counts = {batch_id: (total, total - waiting) for batch_id, total, waiting in db.execute(counting)}
        listed = [_listed(site.settings, batch, *counts.get(batch.id, (0, 0))) for batch in page.items]
        return Page(listed, page.total, paging)


def view_of(settings: Settings, evaluation: StoredEvaluation, status: queue.JobStatus | None = None) -> Evaluation:
    job, result = evaluation.job, evaluation.result if evaluation.verdict else None
    return Evaluation(
        id=evaluation.id,
        name=evaluation.name,
        batch=evaluation.batch_id,
        state=_state(job.state if job else None),
        board=job.board if job else None,
        problem=evaluation.problem,
        created_at=evaluation.created_at,
        expires_at=evaluation.created_at + lifetime(settings),
        result=result,
        feedback=feedback(result) if result else None,
        **{name: value for name, value in vars(status).items() if name != "state"} if status else {},
    )


def batch_view(db: Session, settings: Settings, batch: StoredBatch) -> EvaluationBatch:
    query = select(StoredEvaluation, Job.state).outerjoin(StoredEvaluation.job)
    rows = db.execute(query.where(StoredEvaluation.batch_id == batch.id).order_by(StoredEvaluation.id)).all()
    items = [
        EvaluationItem(
            id=each.id,
            name=each.name,
            problem=each.problem,
            state=_state(state),
            verdict=each.verdict,
            speedup=each.speedup,
            flags=each.flags,
            refusal=each.refusal,
        )
        for each, state in rows
    ]
    return EvaluationBatch(
        **vars(_listed(settings, batch, len(items), sum(item.state in ENDED for item in items))),
        summary=summarize_samples(
            [Sample(item.problem, item.verdict, item.speedup, item.flags) for item in items if item.verdict],
            timed=any(each.mode is not Mode.TEST for each, state in rows if state),
        ),
        items=items,
    )


def open_jobs(site: Site, viewer: Viewer, table: type[Stored], row_id: int) -> Sequence[int]:
    """Of an evaluation or a batch, for `wait_for`."""
    with site.reading() as db:
        row = find(db, site.settings, viewer, table, row_id)
        which = StoredEvaluation.batch_id if table is StoredBatch else StoredEvaluation.id
        jobs = select(Job.id).join(StoredEvaluation, StoredEvaluation.job_id == Job.id).where(which == row.id)
        return db.scalars(jobs.where(Job.state.in_(OPEN)).order_by(Job.id)).all()


async def wait_for(site: Site, viewer: Viewer, job_ids: Sequence[int], seconds: float) -> None:
    """Until these jobs have ended, or the time is up. It holds no thread and no connection meanwhile."""
    watcher, deadline = watcher_of(site), time.monotonic() + min(seconds, LONGEST_WAIT_SECONDS)
    while job_ids:
        watcher.admit(viewer.id)
        # One sender's jobs start in order, so the last one mostly ends last.
        status = queue.JobStatus(state=JobState.QUEUED)
        async with aclosing(watcher.follow(job_ids[-1], status, viewer.id, deadline - time.monotonic())) as changes:
            async for change in changes:
                status = change
        if status.state in OPEN:
            return
        job_ids = job_ids[:-1] and await asyncio.to_thread(_still_open, site, job_ids[:-1])


def _still_open(site: Site, job_ids: Sequence[int]) -> Sequence[int]:
    with site.reading() as db:
        return db.scalars(select(Job.id).where(Job.id.in_(job_ids), Job.state.in_(OPEN)).order_by(Job.id)).all()


def _state(of_job: JobState | None) -> State:
    return of_job.value if of_job else "refused"


def _listed(settings: Settings, batch: StoredBatch, total: int, ended: int) -> ListedBatch:
    return ListedBatch(
        id=batch.id,
        name=batch.name,
        author=batch.author.name,
        created_at=batch.created_at,
        expires_at=batch.created_at + lifetime(settings),
        total=total,
        ended=ended,
        finished=ended == total,
    )
