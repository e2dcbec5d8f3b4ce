"""What a sandbox is given, and how it ends."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from kerneljudge.judge.device import Device, Grants
from kerneljudge.judge.sandbox.capacity import capacity
from kerneljudge.judge.text import Text, say


class SandboxError(Exception):
    """This machine cannot confine code. It is never the confined code's fault."""


class CannotConfineError(SandboxError):
    """The machine lacks a means of confinement, so that code can only run unconfined."""

    def __init__(self, reason: str | Text) -> None:
        super().__init__(
            say(
                "$reason For files that you trust, `kerneljudge judge` and `kerneljudge problem check` "
                "take --trusted, which runs them unconfined. A server has no such flag.",
                reason=reason,
            )
        )


class Limit(StrEnum):
    MEMORY = "memory"
    PROCESSES = "processes"
    DISK = "disk"
    OUTPUT = "output"
    TIME = "time"


@dataclass(frozen=True, kw_only=True)
class Limits:
    memory_bytes: int = 8 << 30
    processes: int = 128
    disk_bytes: int = 1 << 30
    output_bytes: int = 16 << 20
    # On the wall clock, pauses included.
    seconds: float = 600

    @property
    def threads(self) -> int:
        """Of all processes together. Torch, OpenMP and BLAS each start a pool as large as the machine."""
        usual, tasks = self.processes + 256 + 8 * (os.cpu_count() or 1), capacity().tasks
        return min(usual, tasks // 2) if tasks else usual


@dataclass(frozen=True)
class Access:
    """What a sandbox gets beyond the system's libraries, Python, the toolchains and its scratch folder."""

    readable: tuple[Path, ...] = ()
    gpu: Device | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    # For a tool that runs a CUDA program as its child: all processes inside may use the GPU, see each other in /proc
    # and connect to each other's Unix sockets. It is refused unless `Layers.allows_debuggers`.
    debugger: bool = False

    @cached_property
    def grants(self) -> Grants:
        return self.gpu.platform.grants(self.gpu) if self.gpu else Grants()


@dataclass(frozen=True)
class Ending:
    exit_code: int | None = None
    signal: int | None = None
    exceeded: Limit | None = None
    # If the container's memory ran short before the sandbox reached its own limit: how much the sandbox held then.
    spared_bytes: int | None = None


def gpu_of(device: Device) -> Device | None:
    """For `Access.gpu`."""
    return device if device.platform.is_gpu else None
