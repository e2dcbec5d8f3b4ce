"""How much an entrant may use.

All GPU boards draw on one allowance, and `cpu` boards and the emulator on another as large.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import boards, inputs, queue, schedule
from kerneljudge.contest.accounts import limits
from kerneljudge.contest.errors import TooMany
from kerneljudge.contest.queue.jobs import same_allowance
from kerneljudge.contest.settings import MEBIBYTE, Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.blobs import Blob
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.evaluations import StoredEvaluation
from kerneljudge.contest.tables.problems import ProblemVersion
from kerneljudge.contest.tables.queue import is_gpu_board
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.contest.visibility import find_contest
from kerneljudge.judge.text import say

# What a job is expected to cost while its entrant has no history.
FIRST_GUESS_SECONDS = 5.0
RETRY_AFTER_SECONDS = 60
# About what a submission's rows and result take beside its file.
ROW_BYTES = 16 << 10
# Requests with a zip that were refused after it had been unpacked.
REFUSED_ZIPS_PER_WINDOW = 100
PREVIEWS_PER_WINDOW = 100

_LATELY = Submission.author_id == bindparam("author"), Submission.received_at >= bindparam("since")
_BYTES = select(func.coalesce(func.sum(func.length(Blob.content) + ROW_BYTES), 0))
_PROPOSED = select(Submission.version_id).where(*_LATELY, Submission.entrant_id == ProblemVersion.uploader_id)
_STORED = select(
    _BYTES.join(Submission, Submission.blob == Blob.digest).where(*_LATELY).scalar_subquery()
    + _BYTES.join(ProblemVersion, ProblemVersion.blob == Blob.digest)
    .where(ProblemVersion.created_at >= bindparam("since"), ProblemVersion.id.in_(_PROPOSED))
    .scalar_subquery()
    + select(func.coalesce(func.sum(StoredEvaluation.stored_bytes), 0))
    .where(StoredEvaluation.author_id == bindparam("author"), StoredEvaluation.created_at >= bindparam("since"))
    .scalar_subquery()
)


@dataclass(frozen=True, kw_only=True)
class Quota:
    entrant: str
    # None: no limit.
    limit_seconds: float | None
    window_seconds: int
    used_seconds: float
    # Held for the jobs that have not ended, or a full queue would overdraw the quota before the first is charged.
    reserved_seconds: float
    # Those that draw on this allowance.
    waiting_jobs: int


def own_quota(site: Site, viewer: Viewer, *, board: str | None = None, contest: str | None = None) -> Quota:
    """With no board: that of the GPUs, if the site has any."""
    viewer.require_user()
    with site.reading() as db:
        chosen = find_contest(db, viewer, contest) if contest else None
        registration = schedule.registration_of(db, viewer, chosen) if chosen else None
        entrant = registration.entrant if registration else db.get_one(Entrant, viewer.entrant_ids[0])
        board = inputs.board(board) if board else next((each.name for each in queue.boards(db)), boards.CPU)
        return _quota(db, site.settings, viewer, entrant, chosen, board)


@contextmanager
def unpacking(site: Site, viewer: Viewer, repeatable: bool) -> Iterator[None]:
    """Unpacking takes time, so the limits come first. A zip that is then refused counts against one of its own.

    A `repeatable` request may be one that was taken before, and that is answered whatever the quotas say.
    """
    with site.writing() as db:
        if not repeatable:
            entrants = [db.get_one(Entrant, entrant_id) for entrant_id in viewer.entrant_ids]
            _admit_one_more(site.settings, min(queue.open_jobs(db, entrant=each.queue_key) for each in entrants))
            admit_source(db, site.settings, viewer, b"")
        spent = limits.spend(db, {f"refused zip {viewer.id}": REFUSED_ZIPS_PER_WINDOW})
    yield
    with site.writing() as db:
        limits.refund(db, spent)


def admit_preview(site: Site, viewer: Viewer) -> None:
    """Before a problem is read only to be shown."""
    with site.writing() as db:
        limits.spend(db, {f"preview {viewer.require_user()}": PREVIEWS_PER_WINDOW})


def admit_job(
    db: Session,
    settings: Settings,
    viewer: Viewer,
    entrant: Entrant,
    contest: Contest | None,
    board: str,
    count: int = 1,
) -> None:
    """Or `count` of them, all or none."""
    admit_waiting(db, settings, entrant, count)
    if (limit := _limit(db, settings, viewer, entrant, contest)) is None:
        return
    quota = _quota(db, settings, viewer, entrant, contest, board)
    if quota.used_seconds + quota.reserved_seconds >= limit:
        text = say(
            "The quota of $name is spent: of $limit device seconds in $minutes minutes, $used are used and $reserved "
            "are held for waiting jobs. Try again later.",
            name=entrant.name,
            limit=f"{limit:g}",
            minutes=f"{quota.window_seconds / 60:g}",
            used=f"{quota.used_seconds:.1f}",
            reserved=f"{quota.reserved_seconds:.1f}",
        )
        raise TooMany(text, RETRY_AFTER_SECONDS)
    if count > 1:
        left = limit - quota.used_seconds - quota.reserved_seconds
        _admit_all(count, math.ceil(left / _usual_cost(db, entrant, board)))


def admit_waiting(db: Session, settings: Settings, entrant: Entrant, count: int) -> None:
    _admit_one_more(settings, waiting := queue.open_jobs(db, entrant=entrant.queue_key))
    _admit_all(count, settings.max_waiting_jobs - waiting)


def _admit_all(count: int, room: int) -> None:
    if count > room:
        text = say(
            "Your limits leave room for $room more jobs, and this batch has $count. Send fewer, or try again later.",
            room=room,
            count=count,
        )
        raise TooMany(text, RETRY_AFTER_SECONDS)


def limit_proposal(
    db: Session,
    settings: Settings,
    viewer: Viewer,
    entrant: Entrant,
    contest: Contest | None,
    job_ids: Iterable[int | None],
) -> None:
    """Its author writes the reference and sets the time limit, so these jobs are stopped at limits of the site's."""
    for job in db.scalars(select(queue.Job).where(queue.Job.id.in_(job_ids))).all():
        quota = _quota(db, settings, viewer, entrant, contest, job.board)
        job.most_seconds = settings.max_proposal_seconds
        job.quota_left_seconds = None if quota.limit_seconds is None else quota.limit_seconds - quota.used_seconds


def admit_source(db: Session, settings: Settings, viewer: Viewer, content: bytes) -> None:
    """A job that is cancelled at once costs no device time, and its file stays. So does the problem of a proposal."""
    admit_bytes(db, settings, viewer, len(content) + ROW_BYTES)


def admit_bytes(db: Session, settings: Settings, viewer: Viewer, size: int) -> None:
    stored = db.connection().execute(_STORED, {"author": viewer.id, "since": now() - timedelta(hours=1)}).scalar_one()
    if stored + size > settings.max_stored_bytes_per_hour and not viewer.is_organizer:
        text = say(
            "Your submissions of the last hour take $limit MiB, which is the limit. Try again later.",
            limit=f"{settings.max_stored_bytes_per_hour / MEBIBYTE:g}",
        )
        raise TooMany(text, RETRY_AFTER_SECONDS)


def _admit_one_more(settings: Settings, waiting: int) -> None:
    if waiting >= settings.max_waiting_jobs:
        text = say(
            "$limit of your jobs are waiting, which is the limit. Wait, or cancel some.",
            limit=settings.max_waiting_jobs,
        )
        raise TooMany(text, RETRY_AFTER_SECONDS)


def _limit(db: Session, settings: Settings, viewer: Viewer, entrant: Entrant, contest: Contest | None) -> float | None:
    """A user's own quota goes with them into a team that has none."""
    limits = [entrant.quota_seconds, db.get_one(Entrant, viewer.require_user()).quota_seconds]
    if not viewer.is_organizer:
        limits += [contest.quota_seconds if contest else None, settings.quota_seconds]
    return next((limit for limit in limits if limit is not None), None)


def _quota(
    db: Session, settings: Settings, viewer: Viewer, entrant: Entrant, contest: Contest | None, board: str
) -> Quota:
    since = now() - timedelta(seconds=settings.quota_window_seconds)
    keys = {each.queue_key for each in (entrant, *(() if contest else _recent_entrants(db, viewer, since)))}
    if not is_gpu_board(board):
        used = sum(queue.device_seconds(db, key, since=since, like=board) for key in keys)
    else:
        used = sum(queue.gpu_seconds(db, key, since=since) for key in keys)
    waiting = sum(queue.open_jobs(db, entrant=key, like=board) for key in keys)
    return Quota(
        entrant=entrant.name,
        limit_seconds=_limit(db, settings, viewer, entrant, contest),
        window_seconds=settings.quota_window_seconds,
        used_seconds=used,
        reserved_seconds=waiting and waiting * _usual_cost(db, entrant, board),
        waiting_jobs=waiting,
    )


def _recent_entrants(db: Session, viewer: Viewer, since: datetime) -> Sequence[Entrant]:
    """All that the viewer has lately submitted as. Outside a contest a new team would otherwise be a new allowance."""
    recent = select(Submission.entrant_id).where(Submission.author_id == viewer.id, Submission.received_at >= since)
    evaluated = select(StoredEvaluation.entrant_id).where(
        StoredEvaluation.author_id == viewer.id, StoredEvaluation.created_at >= since
    )
    return db.scalars(select(Entrant).where(Entrant.id.in_(recent.union(evaluated)))).all()


def _usual_cost(db: Session, entrant: Entrant, board: str) -> float:
    job = queue.Job
    charged = select(job.device_seconds).where(job.entrant == entrant.queue_key, job.finished_at.is_not(None))
    query = charged.where(
        job.kind.in_((queue.JobKind.JUDGE, queue.JobKind.EVALUATION)), job.device_seconds > 0, same_allowance(board)
    )
    return fmean(db.scalars(query.order_by(job.finished_at.desc()).limit(10)).all() or [FIRST_GUESS_SECONDS])
