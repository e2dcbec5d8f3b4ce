import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import WrapValidator

from kerneljudge.api.admission import out_of_turn
from kerneljudge.api.dependencies import IdempotencyKey, Lister, SignedIn, TheSite
from kerneljudge.contest.evaluations import intake, removal, views
from kerneljudge.contest.tables.evaluations import StoredBatch, StoredEvaluation
from kerneljudge.evaluation import Candidate, Evaluation, EvaluationBatch, ListedBatch

router = APIRouter(tags=["evaluations"])

# It is described here and checked by the contest, so that one bad item does not refuse a batch.
Sent = Annotated[Candidate, WrapValidator(lambda sent, _validate: sent)]
Wait = Annotated[
    float,
    Query(ge=0, description=f"Seconds to wait for the end. More than {views.LONGEST_WAIT_SECONDS} count as that."),
]


def _allowed(site: TheSite, viewer: SignedIn) -> None:
    """A dependency, so that an account that may not gets 403 whatever it has sent."""
    intake.require_permission(site, viewer)


@router.post("/evaluations", status_code=202, dependencies=[Depends(_allowed)])
def send_evaluation(
    site: TheSite, viewer: SignedIn, candidate: Annotated[Sent, Body()], idempotency_key: IdempotencyKey = None
) -> Evaluation:
    """Organizers, and accounts that they allow. It reaches no leaderboard, and is removed at `expires_at`."""
    return intake.evaluate(site, viewer, candidate, idempotency_key=idempotency_key)


@router.get("/evaluations/{id}")
async def get_evaluation(request: Request, site: TheSite, viewer: SignedIn, id: int, wait: Wait = 0) -> Evaluation:
    """For its author and organizers."""
    await _wait(request, site, viewer, StoredEvaluation, id, wait)
    return await run_in_threadpool(views.get_evaluation, site, viewer, id)


@router.post("/evaluations/{id}/cancel")
def cancel_evaluation(site: TheSite, viewer: SignedIn, id: int) -> Evaluation:
    return removal.cancel(site, viewer, id)


@router.post("/evaluation-batches", status_code=202, dependencies=[Depends(_allowed)])
def send_evaluation_batch(
    site: TheSite,
    viewer: SignedIn,
    items: Annotated[list[Sent], Body()],
    name: Annotated[str, Body()] = "",
    idempotency_key: IdempotencyKey = None,
) -> EvaluationBatch:
    """Each item is what `POST /evaluations` takes. One that is at fault is `refused`, and the rest are queued."""
    return intake.evaluate_batch(site, viewer, items, name=name, idempotency_key=idempotency_key)


@router.get("/evaluation-batches")
def list_evaluation_batches(site: TheSite, viewer: SignedIn, lister: Lister, own: bool = False) -> list[ListedBatch]:
    """The newest first. An organizer gets everyone's, unless `own`."""
    return lister.send(views.list_batches(site, viewer, own=own, paging=lister.paging))


@router.get("/evaluation-batches/{id}")
async def get_evaluation_batch(
    request: Request, site: TheSite, viewer: SignedIn, id: int, wait: Wait = 0
) -> EvaluationBatch:
    """Its progress, each item's verdict, `fast_p` and pass@k."""
    await _wait(request, site, viewer, StoredBatch, id, wait)
    return await run_in_threadpool(views.get_batch, site, viewer, id)


@router.get("/evaluation-batches/{id}/evaluations")
def list_evaluations_of_batch(site: TheSite, viewer: SignedIn, lister: Lister, id: int) -> list[Evaluation]:
    """With their whole results, in the order in which they were sent."""
    return lister.send(views.list_of_batch(site, viewer, id, lister.paging))


@router.post("/evaluation-batches/{id}/cancel")
def cancel_evaluation_batch(site: TheSite, viewer: SignedIn, id: int) -> EvaluationBatch:
    """Items that have ended keep their results."""
    return removal.cancel_batch(site, viewer, id)


async def _wait(
    request: Request, site: TheSite, viewer: SignedIn, table: type[views.Stored], row_id: int, seconds: float
) -> None:
    """Also ends when the caller has gone, so that abandoned waits do not fill their limit."""
    if not (seconds and (job_ids := await run_in_threadpool(views.open_jobs, site, viewer, table, row_id))):
        return
    async with out_of_turn(request.scope):
        tasks = [asyncio.create_task(each) for each in (views.wait_for(site, viewer, job_ids, seconds), _gone(request))]
        try:
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()


async def _gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    # The status by which proxies log this. Nobody reads the answer, so none is worked out.
    raise HTTPException(499, "The caller has gone.")
