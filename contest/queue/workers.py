"""The fleet: which workers there are, and which boards they make."""

from collections import Counter
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

from sqlalchemy import Select, String, bindparam, delete, func, select
from sqlalchemy.orm import Session

from kerneljudge.contest.queue.jobs import OPEN
from kerneljudge.contest.queue.sql import Spelling, Upsert, built_once, clock, upsert
from kerneljudge.contest.tables.queue import Job, JobState, KnownBoard, Stage, WorkerRecord, WorkerState
from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.text import Text

# A worker that has been silent for this long counts as dead.
SILENCE = timedelta(seconds=20)


@dataclass(frozen=True, kw_only=True)
class Beat:
    """What a worker says about itself."""

    name: str
    stage: Stage
    board: str | None
    device_id: str
    version: str
    state: WorkerState = WorkerState.STARTING
    reason: Text | None = None
    control_us: float | None = None
    mean_job_seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class Worker(Beat):
    seen_at: datetime
    live: bool

    @property
    def role(self) -> str:
        return "builder" if self.stage is Stage.BUILD else "runner"

    @property
    def available(self) -> bool:
        """It takes jobs, or will in a moment."""
        return self.live and self.state in (WorkerState.STARTING, WorkerState.READY)


@dataclass(frozen=True, kw_only=True)
class Board:
    name: str
    device: Device
    live_workers: int
    # Jobs that have not reached a device yet, whether they wait or are being built.
    queued: int
    running: int


class BoardTakenError(Exception):
    pass


def register_board(db: Session, name: str, device: Device) -> None:
    known = db.get(KnownBoard, name)
    if known is not None and known.device.board != device.board:
        raise BoardTakenError(
            f"Board {name} belongs to {known.device.name}, and times on {device.name} cannot be compared with those. "
            "Give these workers another KERNELJUDGE_BOARD, or none."
        )
    board = upsert(db, KnownBoard).values(name=name, device=device)
    db.execute(board.on_conflict_do_update(index_elements=[KnownBoard.name], set_={"device": board.excluded.device}))


def beat(db: Session, worker: Beat) -> None:
    db.connection().execute(_beating(db), {field.name: getattr(worker, field.name) for field in fields(Beat)})


@built_once
def _beating(spelling: Spelling) -> Upsert:
    record = spelling.upsert(WorkerRecord).values(seen_at=spelling.clock())
    return record.on_conflict_do_update(index_elements=[WorkerRecord.name], set_=dict(record.excluded.items()))


def count_ready(db: Session, board: str | None) -> int:
    """The live workers that take jobs from a board's queue, or from the builders'."""
    return db.connection().execute(_counting_the_ready(db), {"board": board}).scalar_one()


@built_once
def _counting_the_ready(spelling: Spelling) -> Select[int]:
    return select(func.count()).where(
        WorkerRecord.board.is_not_distinct_from(bindparam("board", type_=String)),
        WorkerRecord.state == WorkerState.READY,
        WorkerRecord.seen_at > spelling.clock(-SILENCE),
    )


def leave(db: Session, name: str) -> None:
    db.execute(delete(WorkerRecord).where(WorkerRecord.name == name))


def fleet(db: Session) -> list[Worker]:
    heard_after = clock(db) - SILENCE
    rows = db.execute(
        select(WorkerRecord.__table__).order_by(WorkerRecord.stage, WorkerRecord.board, WorkerRecord.name)
    )
    return [Worker(**row._asdict(), live=row.seen_at > heard_after) for row in rows]


def boards(db: Session) -> list[Board]:
    """Every board that ever had a worker. GPUs come first, and of them those that have a worker now."""
    live = Counter(worker.board for worker in fleet(db) if worker.available)
    counts = select(Job.board, Job.state, func.count()).where(Job.state.in_(OPEN)).group_by(Job.board, Job.state)
    jobs = Counter({(board, state): count for board, state, count in db.execute(counts)})
    found = [
        Board(
            name=board.name,
            device=board.device,
            live_workers=live[board.name],
            queued=jobs[board.name, JobState.QUEUED] + jobs[board.name, JobState.BUILDING],
            running=jobs[board.name, JobState.RUNNING],
        )
        for board in db.scalars(select(KnownBoard))
    ]
    return sorted(found, key=lambda board: (board.device.kind is DeviceKind.CPU, not board.live_workers, board.name))
