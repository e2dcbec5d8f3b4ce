"""Jobs, and the workers that take them."""

from datetime import datetime
from enum import StrEnum

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, LargeBinary
from sqlalchemy.orm import Mapped, mapped_column

from kerneljudge.contest.tables.base import Base, TypedJson
from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import Text


class JobKind(StrEnum):
    JUDGE = "judge"
    REJUDGE = "rejudge"
    REMEASURE = "remeasure"
    CHECK = "check"
    EVALUATION = "evaluation"


class JobState(StrEnum):
    QUEUED = "queued"
    BUILDING = "building"
    RUNNING = "running"
    FINISHED = "finished"
    CANCELLED = "cancelled"


HELD = (JobState.BUILDING, JobState.RUNNING)
OPEN = (JobState.QUEUED, *HELD)


class Stage(StrEnum):
    BUILD = "build"
    RUN = "run"


class WorkerState(StrEnum):
    STARTING = "starting"
    READY = "ready"
    SET_ASIDE = "set_aside"
    DRAINING = "draining"


# The board that runs CUDA on a processor. It gives verdicts, and ranks nothing.
EMULATED = "emulated"


def is_gpu_board(board: str) -> bool:
    return board != EMULATED and not is_cpu_board(board)


def is_cpu_board(board: str) -> bool:
    """`cpu` is a site's first model of processor. Each further model has a board `cpu-MODEL`."""
    return board.partition("-")[0] == DeviceKind.CPU


class Job(Base):
    """A job waits for a builder, is built, waits for a device of its board, and runs."""

    __tablename__ = "jobs"
    __table_args__ = (
        Index("ix_jobs_line", "state", "stage", "board"),
        Index("ix_jobs_entrant", "entrant", "finished_at"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    kind: Mapped[JobKind]
    submission_id: Mapped[int | None] = mapped_column(ForeignKey("submissions.id"), index=True)
    # None for an evaluation, which has its own problem.
    problem_version_id: Mapped[int | None] = mapped_column(ForeignKey("problem_versions.id"))
    entrant: Mapped[str]
    # Jobs with one share take turns with those of other shares.
    share: Mapped[str]
    board: Mapped[str]
    mode: Mapped[Mode]
    batch: Mapped[str | None] = mapped_column(index=True)

    state: Mapped[JobState]
    stage: Mapped[Stage]
    progress: Mapped[Text | None]
    artifact: Mapped[str | None]
    # Builds that the submission asked for only once it was running.
    build_requests: Mapped[list[str]] = mapped_column(JSON, default=list)

    # Rises with every claim. Only the attempt with this number may change the job.
    attempt: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    claimed_at: Mapped[datetime | None]
    lease_until: Mapped[datetime | None]
    judge_errors: Mapped[int] = mapped_column(default=0)
    lost_leases: Mapped[int] = mapped_column(default=0)

    device_seconds: Mapped[float] = mapped_column(default=0.0)
    # For a proposal or an evaluation, whose author writes the reference. See `queue.seconds_allowed`.
    most_seconds: Mapped[float | None]
    quota_left_seconds: Mapped[float | None]
    created_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]


class Turn(Base):
    """When a share was last served in a queue."""

    __tablename__ = "queue_turns"

    line: Mapped[str] = mapped_column(primary_key=True)
    share: Mapped[str] = mapped_column(primary_key=True)
    # After a long job this lies in the future: see `queue.queues.charge`.
    taken_at: Mapped[datetime]


class DeviceAffinity(Base):
    """The device on which a re-measurement began, and must end."""

    __tablename__ = "queue_pins"

    batch: Mapped[str] = mapped_column(primary_key=True)
    board: Mapped[str] = mapped_column(primary_key=True)
    device_id: Mapped[str]
    used_at: Mapped[datetime]


class Artifact(Base):
    """A build on its way from a builder to a runner."""

    __tablename__ = "artifacts"

    digest: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes] = mapped_column(LargeBinary)


class KnownBoard(Base):
    """Outlives its workers, so that jobs are accepted and built while a pool has none."""

    __tablename__ = "boards"

    name: Mapped[str] = mapped_column(primary_key=True)
    device: Mapped[Device] = mapped_column(TypedJson(Device))


class WorkerRecord(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    stage: Mapped[Stage]
    # None for a builder.
    board: Mapped[str | None]
    device_id: Mapped[str]
    version: Mapped[str]
    state: Mapped[WorkerState]
    reason: Mapped[Text | None]
    control_us: Mapped[float | None]
    mean_job_seconds: Mapped[float | None]
    seen_at: Mapped[datetime]


class Tally(Base):
    """Running totals for the metrics, so that a scrape does not count every job."""

    __tablename__ = "queue_tallies"

    board: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str] = mapped_column(primary_key=True)
    jobs: Mapped[int] = mapped_column(BigInteger)
    device_seconds: Mapped[float]
    turnaround_seconds: Mapped[float]
