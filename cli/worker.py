"""`kerneljudge worker`"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import click
import msgspec

from kerneljudge.cli.devices import DeviceName
from kerneljudge.cli.opening import data_option, opened
from kerneljudge.cli.service import Probes, Signals
from kerneljudge.cli.speaking import tell
from kerneljudge.contest import queue
from kerneljudge.contest.site import Site
from kerneljudge.judge.device import Device, NoDeviceError, find_device
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.platforms.cuda.devices import gpu_devices
from kerneljudge.judge.text import say
from kerneljudge.worker.lost_devices import DeviceNodes
from kerneljudge.worker.plan import plan, usual_builders
from kerneljudge.worker.settings import WorkerSettings
from kerneljudge.worker.slot import WorkerSlot, open_worker, register
from kerneljudge.worker.supervisor import LISTENING, NOT_LISTENING, Supervisor
from kerneljudge.worker.worker import Worker

device_option = click.option(
    "--device",
    type=DeviceName("all", "none"),
    default="all",
    show_default=True,
    help="The devices that get a runner each. CUDA_VISIBLE_DEVICES narrows the GPUs.",
)
builders_option = click.option(
    "--builders",
    type=click.IntRange(0, 256),
    help="How many builders to run.  [default: one for every four cores, and two from four cores on]",
)


@click.command()
@device_option
@builders_option
@data_option
@click.option("--child", is_flag=True, hidden=True)
def command(device: str, builders: int | None, data: Path | None, child: bool) -> None:
    """Build and run the queue's jobs on this machine.

    SIGTERM lets the jobs in hand finish. Ctrl-C gives them back to the queue.
    """
    signals = Signals()
    with opened(data) as (site, settings):
        slots = [_slot_from_parent()] if child else plan_slots(device, builders, site, settings)
        if not slots:
            raise click.UsageError(tell(say("With no device and no builder there is nothing to run.")))
        if len(slots) == 1 and slots[0].cores:
            # Before the threads start, since each has an affinity of its own and hands it down.
            os.sched_setaffinity(0, slots[0].cores)
        probes = Probes(settings.probe_host, None if child else settings.probe_port)
        # A child that exited would be started again in the same container, so this is its parent's to watch.
        nodes = DeviceNodes(() if child else (slot.device for slot in slots))
        queue.connect(site)
        signals.await_database(site)
        if len(slots) > 1:
            # A board that is another GPU's is refused here once, and not by a child that is started again and again.
            supervisor = Supervisor(register(site, slots, settings), site.settings)
            probes.is_ready = supervisor.is_ready
            signals.run(supervisor, fault=nodes.loss)
            return
        with open_worker(slots[0], site, settings) as worker:
            probes.is_ready = lambda: worker.is_ready() and worker.is_listening()
            if child:
                threading.Thread(target=_report_to_parent, args=(worker,), name="report", daemon=True).start()
            signals.run(worker, lambda: worker.seconds_busy() > settings.longest_job_seconds, nodes.loss)


def plan_slots(device: str, builders: int | None, site: Site, settings: WorkerSettings) -> list[WorkerSlot]:
    devices: list[Device] = gpu_devices() if device in ("all", "cuda") else []
    if device == "cuda" and not devices:
        raise click.UsageError(
            tell(say("No NVIDIA GPU is visible on this machine. `kerneljudge doctor` says what it sees."))
        )
    if device in ("all", "cpu"):
        devices.append(cpu_device())
    if device in ("all", "emulated"):
        devices.append(find_device("emulated"))
    if ":" in device:
        try:
            devices.append(find_device(device))
        except NoDeviceError as error:
            raise click.UsageError(tell(error)) from error
    builders = usual_builders() if builders is None else builders
    return plan(devices, builders, settings, site.settings.data)


def _report_to_parent(worker: Worker) -> None:
    with suppress(BrokenPipeError):
        while True:
            os.write(sys.stdout.fileno(), LISTENING if worker.is_listening() else NOT_LISTENING)
            time.sleep(1)


def _slot_from_parent() -> WorkerSlot:
    def halt_without_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGINT)

    slot = msgspec.json.decode(sys.stdin.buffer.readline(), type=WorkerSlot)
    threading.Thread(target=halt_without_parent, name="parent", daemon=True).start()
    return slot
