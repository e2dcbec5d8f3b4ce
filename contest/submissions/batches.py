"""Many submissions in one request, for people who evaluate generated kernels."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from statistics import geometric_mean

from sqlalchemy import select
from sqlalchemy.orm import Session

from kerneljudge.contest import inputs
from kerneljudge.contest.errors import Invalid, NotFound, Refusal, TooLarge
from kerneljudge.contest.site import Site
from kerneljudge.contest.submissions import intake
from kerneljudge.contest.submissions.views import ENDED, SubmissionSummary, missed_contest, summary_of, with_names
from kerneljudge.contest.tables.submissions import Batch, Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.result import Mode, Verdict
from kerneljudge.judge.text import say

SPEEDUP_THRESHOLDS = (1.0, 1.5, 2.0)
# Of processor time, for all its files. 500 zips of source code take a small part of it.
UNPACKING_SECONDS = 2.0


@dataclass(frozen=True)
class Upload:
    filename: str
    content: bytes


@dataclass(frozen=True, kw_only=True)
class BatchItem(SubmissionSummary):
    filename: str
    # It came after the end of its problem's contest, and does not count there.
    practice: bool = False


@dataclass(frozen=True, kw_only=True)
class BatchView:
    id: int
    created_at: datetime
    finished: bool
    total: int
    verdicts: dict[Verdict, int]
    # For each threshold p, the share of all files that are accepted with a speedup above p.
    fast_p: dict[str, float]
    # Of those that are accepted and timed.
    geometric_mean_speedup: float | None
    # In the order of the files.
    submissions: list[BatchItem]


def submit_batch(
    site: Site,
    viewer: Viewer,
    uploads: Sequence[Upload],
    problems: Sequence[str] = (),
    *,
    board: str | None = None,
    mode: Mode = Mode.BENCHMARK,
    idempotency_key: str | None = None,
) -> BatchView:
    """All are taken, or none. With no problems, each file's name up to its first dot is its problem's slug."""
    viewer.require_user()
    inputs.within(len(uploads), say("The number of files"), 1, site.settings.max_batch_files)
    if len(problems) not in (0, 1, len(uploads)):
        raise Invalid(say("Name one problem for all the files, or one for each."))
    key = intake.read_key(idempotency_key)
    with intake.receiving(site, viewer, [each.filename for each in uploads], key is not None) as received_at:
        orders, began = [], time.thread_time()
        for index, upload in enumerate(uploads):
            if time.thread_time() - began > UNPACKING_SECONDS:
                raise TooLarge(say("The zips of this batch take too long to unpack. Send it in parts."))
            order = intake.Order.read(site.settings, "", upload.filename, upload.content, board, mode)
            slug = problems[index % len(problems)] if problems else order.source.name.partition(".")[0]
            orders.append(replace(order, problem=slug))
        return _place_all(site, viewer, orders, key, received_at)


def _place_all(
    site: Site, viewer: Viewer, orders: Sequence[intake.Order], key: str | None, received_at: datetime
) -> BatchView:
    author_id = viewer.require_user()
    with site.writing() as db:
        intake.lock_entrants(db, viewer)
        if key and (batch := db.scalar(select(Batch).filter_by(author_id=author_id, idempotency_key=key))):
            earlier = _submissions(db, batch)
            if len(earlier) != len(orders) or not all(map(intake.Order.is_repeat_of, orders, earlier)):
                raise intake.key_was_used()
            return _view(db, batch)
        batch = Batch(author_id=author_id, idempotency_key=key)
        db.add(batch)
        db.flush()
        for order in orders:
            try:
                intake.place(db, site.settings, viewer, order, received_at).batch_id = batch.id
            except Refusal as refusal:
                refusal.text = say("$file: $reason", file=order.source.name, reason=refusal.text)
                raise
        return _view(db, batch)


def get_batch(site: Site, viewer: Viewer, batch_id: int) -> BatchView:
    user_id = viewer.require_user()
    with site.reading() as db:
        batch = inputs.by_id(db, Batch, batch_id)
        if batch is None or not (batch.author_id == user_id or viewer.is_organizer):
            raise NotFound(say("There is no such batch."))
        return _view(db, batch)


def _submissions(db: Session, batch: Batch) -> Sequence[Submission]:
    return db.scalars(with_names(select(Submission).filter_by(batch_id=batch.id)).order_by(Submission.id)).all()


def _view(db: Session, batch: Batch) -> BatchView:
    submissions = _submissions(db, batch)
    # All have one mode and one time of receipt.
    one_of_each = {each.problem_id: each for each in submissions}
    late = {problem_id for problem_id, each in one_of_each.items() if missed_contest(db, each)}
    items = [
        BatchItem(**vars(summary_of(each)), filename=each.filename, practice=each.problem_id in late)
        for each in submissions
    ]
    speedups = [item.speedup for item in items if item.speedup]
    return BatchView(
        id=batch.id,
        created_at=batch.created_at,
        finished=all(item.state in ENDED for item in items),
        total=len(items),
        verdicts=dict(Counter(item.verdict for item in items if item.verdict)),
        fast_p={f"{p:g}": sum(speedup > p for speedup in speedups) / len(items) for p in SPEEDUP_THRESHOLDS},
        geometric_mean_speedup=geometric_mean(speedups) if speedups else None,
        submissions=items,
    )
