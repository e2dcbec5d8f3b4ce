"""How much device time an entrant may use. All GPU boards draw on one allowance, and `cpu` on another of that size."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kerneljudge.contest import boards, inputs, queue, schedule
from kerneljudge.contest.errors import TooMany
from kerneljudge.contest.settings import MEBIBYTE, Settings
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.accounts import Entrant
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.blobs import Blob
from kerneljudge.contest.tables.contests import Contest
from kerneljudge.contest.tables.submissions import Submission
from kerneljudge.contest.viewer import Viewer
from kerneljudge.judge.text import say

# What a job is expected to cost while its entrant has no history.
FIRST_GUESS_SECONDS = 5.0
RETRY_AFTER_SECONDS = 60
# About what a submission's rows and result take beside its file.
ROW_BYTES = 16 << 10


@dataclass(frozen=True, kw_only=True)
class Quota:
    entrant: str
    # None: no limit.
    limit_seconds: float | None
    window_seconds: int
    used_seconds: float
    # Held for the jobs that have not ended, or a full queue would overdraw the quota before the first is charged.
    reserved_seconds: float
    waiting_jobs: int


def own_quota(site: Site, viewer: Viewer, *, board: str | None = None, contest: str | None = None) -> Quota:
    """With no board: that of the GPUs, if the site has any."""
    viewer.require_user()
    with site.reading() as db:
        chosen = schedule.find_contest(db, contest) if contest else None
        registration = schedule.registration_of(db, viewer, chosen) if chosen else None
        entrant = registration.entrant if registration else db.get_one(Entrant, viewer.entrant_ids[0])
        board = inputs.board(board) if board else next((each.name for each in queue.boards(db)), boards.CPU)
        return _quota(db, site.settings, viewer, entrant, chosen, board)


def admit_job(
    db: Session, settings: Settings, viewer: Viewer, entrant: Entrant, contest: Contest | None, board: str
) -> None:
    waiting = queue.open_jobs(db, entrant=entrant.queue_key)
    if waiting >= settings.max_waiting_jobs:
        text = say(
            "$limit of your jobs are waiting, which is the limit. Wait, or cancel some.",
            limit=settings.max_waiting_jobs,
        )
        raise TooMany(text, RETRY_AFTER_SECONDS)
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


def admit_source(db: Session, settings: Settings, viewer: Viewer, content: bytes) -> None:
    """A job that is cancelled at once costs no device time, and its file stays."""
    lately = Submission.author_id == viewer.id, Submission.received_at >= now() - timedelta(hours=1)
    sizes = select(func.sum(func.length(Blob.content) + ROW_BYTES)).join(Submission, Submission.blob == Blob.digest)
    stored = db.scalar(sizes.where(*lately)) or 0
    if stored + len(content) + ROW_BYTES > settings.max_stored_bytes_per_hour and not viewer.is_organizer:
        text = say(
            "Your submissions of the last hour take $limit MiB, which is the limit. Try again later.",
            limit=f"{settings.max_stored_bytes_per_hour / MEBIBYTE:g}",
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
    if board == boards.CPU:
        used = sum(queue.device_seconds(db, key, since=since, board=board) for key in keys)
    else:
        used = sum(queue.gpu_seconds(db, key, since=since) for key in keys)
    waiting = sum(queue.open_jobs(db, entrant=key) for key in keys)
    return Quota(
        entrant=entrant.name,
        limit_seconds=_limit(db, settings, viewer, entrant, contest),
        window_seconds=settings.quota_window_seconds,
        used_seconds=used,
        reserved_seconds=waiting and waiting * _usual_cost(db, entrant),
        waiting_jobs=waiting,
    )


def _recent_entrants(db: Session, viewer: Viewer, since: datetime) -> Sequence[Entrant]:
    """All that the viewer has lately submitted as. Outside a contest a new team would otherwise be a new allowance."""
    recent = select(Submission.entrant_id).where(Submission.author_id == viewer.id, Submission.received_at >= since)
    return db.scalars(select(Entrant).where(Entrant.id.in_(recent))).all()


def _usual_cost(db: Session, entrant: Entrant) -> float:
    charged = select(queue.Job.device_seconds).join(Submission, Submission.job_id == queue.Job.id)
    query = charged.where(Submission.entrant_id == entrant.id, queue.Job.device_seconds > 0)
    return fmean(db.scalars(query.order_by(Submission.id.desc()).limit(10)).all() or [FIRST_GUESS_SECONDS])
