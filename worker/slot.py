"""A worker's place on its machine, and how a worker is put together for it."""

import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sqlalchemy import event

from kerneljudge import __version__
from kerneljudge.contest import queue
from kerneljudge.contest.dispatch.leases import LEASE
from kerneljudge.contest.queue.workers import Beat, board_for_cpu
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.queue import Stage, WorkerState
from kerneljudge.judge.backends import Backend
from kerneljudge.judge.backends.container import ContainerJudge
from kerneljudge.judge.backends.process import ProcessJudge
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.worker.cores import LONGEST_BUILD_TURN_SECONDS, Turns
from kerneljudge.worker.health import Health, RunnerHealth
from kerneljudge.worker.settings import WorkerSettings
from kerneljudge.worker.worker import Worker


@dataclass(frozen=True, kw_only=True)
class WorkerSlot:
    device: Device
    # None for a builder.
    board: str | None
    # The processors that it may use. None: all.
    cores: frozenset[int] | None = None
    # A file to lock while it works.
    turns: str | None = None
    # Untimed ones. A worker that takes turns, or has a container for each job, does one.
    jobs_at_once: int = 1

    @property
    def is_timed_on_cpu(self) -> bool:
        return self.board is not None and self.device.kind is DeviceKind.CPU and not self.device.platform.emulates


@contextmanager
def open_worker(post: WorkerSlot, site: Site, settings: WorkerSettings) -> Iterator[Worker]:
    """A worker for the slot, with a warm judge."""
    set_up_connections(site)
    (slot,) = register(site, [post], settings)
    host = socket.gethostname()
    beat = Beat(
        name=f"{host}/{slot.board or 'builder'}/{os.getpid()}-{secrets.token_hex(2)}",
        stage=Stage.BUILD if slot.board is None else Stage.RUN,
        board=slot.board,
        device_id=slot.device.uuid or host,
        version=__version__,
    )

    def peers() -> list[float]:
        with site.reading() as db:
            others = [each for each in queue.fleet(db) if each.board == beat.board and each.device_id != beat.device_id]
        return [each.control_us for each in others if each.live and each.state is WorkerState.READY and each.control_us]

    with closing(_judge(slot.device, settings)) as judge:
        has_clock = slot.board is not None and not slot.device.platform.emulates
        health = RunnerHealth(settings, judge, peers) if has_clock else Health(settings, judge)
        longest_turn = LONGEST_BUILD_TURN_SECONDS if slot.board is None else None
        turns, siblings = Turns(Path(slot.turns), longest_turn) if slot.turns else None, []
        if slot.jobs_at_once > 1 and isinstance(judge, ProcessJudge) and not turns:
            watches = slot.device.platform.is_gpu and not settings.shared_gpu
            siblings = [judge.sibling(watches=watches) for _ in range(slot.jobs_at_once)]
        yield Worker(site, judge, health, beat, turns, siblings)


def register(site: Site, posts: list[WorkerSlot], settings: WorkerSettings | None = None) -> list[WorkerSlot]:
    """Make the slots' boards known. Gives the slots back, each with the board that it is to serve."""
    registered = []
    with site.writing() as db:
        for slot in posts:
            board = board_for_cpu(db, slot.device) if slot.is_timed_on_cpu else slot.board
            if board != slot.board and settings and settings.any_cpu:
                board = slot.device.board
            elif board is not None:
                # What an image holds cannot be seen from here.
                in_image = settings and settings.docker_image
                languages = () if in_image else find_toolchain().languages_on(slot.device.platform)
                queue.register_board(db, board, replace(slot.device, languages=languages))
            registered.append(replace(slot, board=board))
    return registered


def _judge(device: Device, settings: WorkerSettings) -> Backend:
    if settings.docker_image is not None:
        return ContainerJudge(device, image=settings.docker_image)
    return ProcessJudge(device, cache=settings.cache)


def set_up_connections(site: Site) -> None:
    if site.engine.dialect.name != "postgresql":
        return

    @event.listens_for(site.engine, "connect")
    def set_up(connection: Any, _record: object) -> None:
        # A worker that freezes inside a transaction would keep its job's row locked, out of the sweeper's reach.
        connection.execute(f"SET idle_in_transaction_session_timeout = '{LEASE.seconds}s'")
        # It runs the same few statements for every job, and planning them costs more than running them.
        connection.execute("SET plan_cache_mode = force_generic_plan")
        connection.commit()
        connection.prepare_threshold = 0

    site.engine.dispose()
