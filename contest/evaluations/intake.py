"""Taking evaluations in."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypeVar

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import boards, inputs, queue
from kerneljudge.contest.errors import Forbidden, Invalid, TooLarge
from kerneljudge.contest.evaluations import views
from kerneljudge.contest.evaluations.reading import Item, read_item
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions import intake, quotas
from kerneljudge.contest.tables.accounts import Entrant, User
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.evaluations import StoredBatch, StoredEvaluation
from kerneljudge.contest.viewer import Viewer
from kerneljudge.evaluation import Evaluation, EvaluationBatch
from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.result import Result
from kerneljudge.judge.text import say

# Of this process's time, for all items of a batch. 500 kernels take a small part of it.
READING_SECONDS = 2.0

Stored = TypeVar("Stored", StoredEvaluation, StoredBatch)


def evaluate(site: Site, viewer: Viewer, sent: Any, *, idempotency_key: str | None = None) -> Evaluation:
    """`sent` is a `Candidate` as JSON gives it. A key that the viewer has used before gives that evaluation again."""
    key = _admit(site, viewer, StoredEvaluation, idempotency_key, 1)
    item = read_item(site.settings, sent)
    with site.writing() as db:
        intake.lock_entrants(db, viewer)
        if (evaluation := _sent_before(db, viewer, StoredEvaluation, key)) is None:
            ((item, board),) = placed = _with_boards(db, [item])
            if item.refusal:
                raise item.refusal
            entrant = _within_quotas(db, site.settings, viewer, placed)
            evaluation = _store(db, site.settings, viewer, entrant, item, board, now())
            evaluation.idempotency_key = key
            db.flush()
        elif evaluation.digest != item.digest:
            raise intake.key_was_used()
        return views.view_of(site.settings, evaluation)


def evaluate_batch(
    site: Site, viewer: Viewer, sent: Sequence[Any], *, name: str = "", idempotency_key: str | None = None
) -> EvaluationBatch:
    """An item that is at fault is refused alone. A limit of the sender's refuses the batch, so it can be sent again."""
    require_permission(site, viewer)
    if len(sent) > site.settings.max_batch_files:
        raise TooLarge(
            say("A batch holds at most $limit items. Send it in parts.", limit=site.settings.max_batch_files)
        )
    if not sent:
        raise Invalid(say("A batch needs at least one item."))
    name = inputs.line(name, say("The name"), required=False)
    key = _admit(site, viewer, StoredBatch, idempotency_key, len(sent))
    items, began = [], time.thread_time()
    for each in sent:
        if time.thread_time() - began > READING_SECONDS:
            raise TooLarge(say("This batch takes too long to read. Send it in parts."))
        items.append(read_item(site.settings, each))
    with site.writing() as db:
        intake.lock_entrants(db, viewer)
        if (batch := _sent_before(db, viewer, StoredBatch, key)) is None:
            placed = _with_boards(db, items)
            entrant = _within_quotas(db, site.settings, viewer, placed)
            db.add(batch := StoredBatch(author_id=viewer.id, name=name, idempotency_key=key, created_at=now()))
            db.flush()
            for item, board in placed:
                _store(db, site.settings, viewer, entrant, item, board, batch.created_at).batch_id = batch.id
        else:
            earlier = select(StoredEvaluation.digest).filter_by(batch_id=batch.id).order_by(StoredEvaluation.id)
            if db.scalars(earlier).all() != [item.digest for item in items]:
                raise intake.key_was_used()
        return views.batch_view(db, site.settings, batch)


def require_permission(site: Site, viewer: Viewer) -> None:
    with site.reading() as db:
        _require_permission(db, viewer)


def _require_permission(db: Session, viewer: Viewer) -> None:
    allowed = select(User.may_evaluate).where(User.id == viewer.require_user())
    if not (viewer.is_organizer or db.scalar(allowed)):
        raise Forbidden(say("Evaluations are for organizers, and for accounts that they allow. Ask an organizer."))


def _admit(site: Site, viewer: Viewer, table: type[Stored], idempotency_key: str | None, count: int) -> str | None:
    """The quick refusals, before anything is parsed. What was taken before is answered whatever the quotas say."""
    with site.reading() as db:
        _require_permission(db, viewer)
        key = intake.read_key(idempotency_key)
        if _sent_before(db, viewer, table, key) is None:
            quotas.admit_waiting(db, site.settings, intake.entrant_for(db, viewer, None), count)
        return key


def _sent_before(db: Session, viewer: Viewer, table: type[Stored], key: str | None) -> Stored | None:
    return db.scalar(select(table).filter_by(author_id=viewer.id, idempotency_key=key)) if key else None


def _with_boards(db: Session, items: Sequence[Item]) -> list[tuple[Item, str | None]]:
    offered = boards.with_emulator(db, boards.boards_with(db, tuple(DeviceKind), ()), tuple(DeviceKind))

    def with_board(item: Item) -> tuple[Item, str | None]:
        if (order := item.order) is None:
            return item, None
        try:
            return item, boards.choose_for_run(offered, order.board, order.main_file, order.mode, order.has_gpu_kernels)
        except Invalid as refusal:
            return item.refused(refusal), None

    return list(map(with_board, items))


def _within_quotas(
    db: Session, settings: Settings, viewer: Viewer, placed: Sequence[tuple[Item, str | None]]
) -> Entrant:
    # Again, since it may have been withdrawn while the items were read.
    _require_permission(db, viewer)
    entrant, wanted = intake.entrant_for(db, viewer, None), [board for _, board in placed if board]
    for board in set(wanted):
        quotas.admit_job(db, settings, viewer, entrant, None, board, len(wanted))
    quotas.admit_bytes(db, settings, viewer, sum(_stored_bytes(item) for item, _ in placed))
    return entrant


def _stored_bytes(item: Item) -> int:
    return len(item.content) + quotas.ROW_BYTES


def _store(
    db: Session, settings: Settings, viewer: Viewer, entrant: Entrant, item: Item, board: str | None, moment: datetime
) -> StoredEvaluation:
    evaluation = StoredEvaluation(
        author_id=viewer.id,
        entrant_id=entrant.id,
        created_at=moment,
        name=item.name,
        problem=item.problem,
        mode=item.mode,
        stored_bytes=_stored_bytes(item),
        digest=item.digest,
        candidate=item.content,
    )
    if item.refusal:
        evaluation.refusal = item.refusal.text
        evaluation.keep(Result.of(item.verdict, item.refusal.text, mode=item.mode))
    elif board:
        kind = queue.JobKind.EVALUATION
        job = queue.enqueue(db, kind, problem_version_id=None, board=board, entrant=entrant.queue_key, mode=item.mode)
        # Its author writes the reference, and so decides how long the job takes.
        job.most_seconds, evaluation.job_id = settings.max_evaluation_seconds, job.id
    db.add(evaluation)
    return evaluation
