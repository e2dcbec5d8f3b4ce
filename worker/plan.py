"""Which workers a machine runs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kerneljudge.judge.controller.sharing import usual_jobs_at_once
from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.sandbox.capacity import capacity, usable_processors
from kerneljudge.worker.cores import FEWEST_CORES_TO_DIVIDE, divide, physical_cores, some_processors
from kerneljudge.worker.settings import WorkerSettings
from kerneljudge.worker.slot import WorkerSlot

MOST_BUILDERS = 8


def usual_builders() -> int:
    """Two where there are the cores for it, since one entrant's slow build holds a builder for minutes."""
    cores = min(len(physical_cores()), capacity().processors)
    return 1 if cores < FEWEST_CORES_TO_DIVIDE else max(2, min(cores // 4, MOST_BUILDERS))


def plan(devices: Sequence[Device], builders: int, settings: WorkerSettings, data: Path) -> list[WorkerSlot]:
    """A runner for each device, and the builders."""
    gpus = [device for device in devices if device.platform.is_gpu]
    slots = [
        WorkerSlot(
            device=device,
            board=_board_of(device, settings),
            jobs_at_once=settings.jobs_at_once or (usual_jobs_at_once(len(gpus)) if device in gpus else 1),
        )
        for device in devices
    ]
    slots += [WorkerSlot(device=cpu_device(), board=None)] * builders
    if not any(slot.is_timed_on_cpu for slot in slots):
        return slots
    if len(slots) == 1:
        # Threads beyond a container's quota would be throttled in the middle of a timed call.
        return [replace(slots[0], cores=some_processors(settings.cores or usable_processors()))]
    if division := divide(physical_cores()):
        return [replace(slot, cores=division.timed if slot.is_timed_on_cpu else division.others) for slot in slots]
    data.mkdir(parents=True, exist_ok=True, mode=0o700)
    turns = str(data.resolve() / "cores.lock")
    return [replace(slot, turns=turns) if slot.device.kind is DeviceKind.CPU else slot for slot in slots]


def _board_of(device: Device, settings: WorkerSettings) -> str:
    return settings.board if settings.board and device.kind is DeviceKind.CUDA else device.board
