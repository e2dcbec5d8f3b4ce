"""The settings of workers and of the processes around them, read from KERNELJUDGE_* variables."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings

from kerneljudge.contest.settings import MEBIBYTE, Settings
from kerneljudge.contest.tables.queue import is_cpu_board
from kerneljudge.judge.controller.sharing import MOST_JOBS_AT_ONCE


class WorkerSettings(BaseSettings):
    model_config = Settings.model_config

    # None: text on a terminal, JSON anywhere else.
    log_format: Literal["text", "json"] | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    # Where `worker` and `sweeper` answer /healthz and /readyz. None: nowhere.
    probe_port: int | None = Field(default=None, ge=1, le=65535)
    probe_host: str = "127.0.0.1"

    # The board of this machine's GPUs. None: named after the device.
    board: str | None = Field(default=None, pattern=r"^[a-z0-9][a-z0-9.-]{0,62}$")
    # The most processors that a lone cpu runner uses. A container's quota does not hide the node's other ones.
    cores: PositiveInt | None = None
    # How many untimed jobs may share a device. None: up to 8 on a GPU, by cores and memory, and 1 on any other.
    jobs_at_once: int | None = Field(default=None, ge=1, le=MOST_JOBS_AT_ONCE)
    # The worker image, for a container around each job. None: the process sandbox.
    docker_image: str | None = None
    # None: ~/.cache/kerneljudge
    cache: Path | None = None
    # For a workstation whose GPU has other work. Times are then not fit for a contest.
    shared_gpu: bool = False
    # Serve the board `cpu` even if it is another model of processor. Times are then not fit for a contest.
    any_cpu: bool = False
    # A worker with less room than this in its temporary folder takes no job.
    least_scratch_bytes: PositiveInt = 128 * MEBIBYTE
    control_drift: PositiveFloat = 0.05
    self_test_seconds: PositiveFloat = 600
    # A job that outlasts every limit of the judge's own has hung the worker.
    longest_job_seconds: PositiveFloat = 3600

    @field_validator("board")
    @classmethod
    def _is_free(cls, board: str | None) -> str | None:
        if board is not None and (board == "builders" or is_cpu_board(board)):
            raise ValueError(f"{board} cannot be the name of a GPU's board")
        return board
