"""The fleet: which workers there are, and which boards they make."""

import re
from collections import Counter
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

from sqlalchemy import Select, String, bindparam, delete, func, select
from sqlalchemy.orm import Session

from kerneljudge.contest.database import take_turns
from kerneljudge.contest.queue.sql import Spelling, Upsert, built_once, clock, upsert
from kerneljudge.contest.tables.queue import OPEN, Job, JobState, KnownBoard, Stage, WorkerRecord, WorkerState
from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.text import Text, say

# A worker that has been silent for this long counts as dead.
SILENCE = timedelta(seconds=20)
LONGEST_BOARD_NAME = 63

_FLEET = select(WorkerRecord.__table__).order_by(WorkerRecord.stage, WorkerRecord.board, WorkerRecord.name)
_BOARDS = "boards"
# As in "Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz" and "AMD EPYC 7763 64-Core Processor".
_BOILERPLATE = re.compile(r"\((r|tm)\)|\b(cpu|processor|\d+-core)\b")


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


def board_for_cpu(db: Session, device: Device) -> str:
    """`cpu`, unless that is another model of processor, whose times cannot be compared with this one's."""
    take_turns(db, _BOARDS)
    first = db.get(KnownBoard, device.board)
    return device.board if first is None or _model_of(first.device) == _model_of(device) else _model_of(device)


def _model_of(device: Device) -> str:
    if device.kind is not DeviceKind.CPU:
        return device.board
    words = re.findall(r"[a-z0-9]+", _BOILERPLATE.sub(" ", device.name.lower()))
    return "-".join([device.board, *words])[:LONGEST_BOARD_NAME].rstrip("-")


def register_board(db: Session, name: str, device: Device) -> None:
    take_turns(db, _BOARDS)
    known = db.get(KnownBoard, name)
    if known is not None and _model_of(known.device) != _model_of(device):
        raise BoardTakenError(
            say(
                "Board $board belongs to $device, and times on $other cannot be compared with those. Give "
                "these workers another KERNELJUDGE_BOARD, or none.",
                board=name,
                device=known.device.name,
                other=device.name,
            )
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
    return db.connection().execute(_counting(db), {"board": board, "or_state": WorkerState.READY}).scalar_one()


def count_serving(db: Session, board: str | None) -> int:
    """The same, with those that are starting."""
    return db.connection().execute(_counting(db), {"board": board, "or_state": WorkerState.STARTING}).scalar_one()


@built_once
def _counting(spelling: Spelling) -> Select[int]:
    return select(func.count()).where(
        WorkerRecord.board.is_not_distinct_from(bindparam("board", type_=String)),
        (WorkerRecord.state == WorkerState.READY) | (WorkerRecord.state == bindparam("or_state")),
        WorkerRecord.seen_at > spelling.clock(-SILENCE),
    )


def leave(db: Session, name: str) -> None:
    db.execute(delete(WorkerRecord).where(WorkerRecord.name == name))


def fleet(db: Session) -> list[Worker]:
    heard_after = clock(db) - SILENCE
    rows = db.connection().execute(_FLEET)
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
    found.sort(key=lambda board: (board.device.kind is DeviceKind.CPU, not board.live_workers, board.name))
    return sorted(found, key=lambda board: board.device.platform.emulates)
