"""No one entrant keeps the builders or a device, and each model of processor has its own board."""

import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import update

from kerneljudge.contest import boards, queue
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.queue import Job
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.queue.workers import BoardTakenError
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.queue import Turn
from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.worker.cores import Turns
from kerneljudge.worker.settings import WorkerSettings
from kerneljudge.worker.slot import WorkerSlot, register
from tests.worker.desk import ACCEPTED, BUILD, RUN


def has_been_held(desk, job, seconds):
    since = now() - timedelta(seconds=seconds)
    with desk.site.writing() as db:
        db.execute(update(Job).filter_by(id=job.id).values(claimed_at=since))
        db.execute(update(Turn).filter_by(share=job.share).values(taken_at=since))


@pytest.mark.parametrize(("builders", "most"), [(1, 1), (2, 1), (8, 6)])
def test_one_entrant_never_gets_all_the_builders(desk, builders, most):
    for number in range(builders):
        desk.beat(f"builder {number}", BUILD)
    desk.enqueue(desk.submit("slow"), 9)
    held = [job for number in range(builders) if (job := desk.claim(BUILD, f"builder {number}"))]
    assert len(held) == most
    other = desk.submit("ada")
    assert desk.claim(BUILD).id == other.id
    desk.end(held[0], leases.finish_build, b"built")
    assert desk.claim(BUILD).entrant == held[0].entrant


@pytest.mark.parametrize("ending", ["finished", "cancelled"])
@pytest.mark.parametrize("line", [BUILD, RUN], ids=["build", "run"])
def test_a_long_job_is_paid_for_with_turns(desk, line, ending):
    slow, quick = desk.submit("slow"), desk.submit("ada")
    desk.enqueue(slow, 3)
    desk.enqueue(quick, 5)
    if line == RUN:
        desk.build_all()
    has_been_held(desk, job := desk.claim(line), 60)
    assert job.entrant == slow.entrant
    desk.end(job, *((leases.finish, ACCEPTED) if ending == "finished" else (queue.cancel,)))
    assert [desk.claim(line).entrant for _ in range(7)] == [quick.entrant] * 6 + [slow.entrant]


def test_the_expected_wait_grows_while_the_builder_is_held(desk):
    desk.beat("builder", BUILD, mean_job_seconds=2.0)
    desk.beat("runner", RUN, mean_job_seconds=2.0)
    desk.submit("slow")
    held, waiting = desk.claim(BUILD, "builder"), desk.submit("ada")
    assert desk.status(waiting).expected_wait_seconds < 10
    has_been_held(desk, held, 100)
    assert desk.status(waiting).expected_wait_seconds > 100


def test_a_long_build_gives_up_a_small_machines_cores(tmp_path):
    entered = threading.Event()

    def run():
        with Turns(tmp_path / "lock"):
            entered.set()

    with Turns(tmp_path / "lock"):
        threading.Thread(target=run).start()
        assert not entered.wait(0.2)
    assert entered.wait(60)
    entered.clear()
    with Turns(tmp_path / "lock", longest_seconds=0.1):
        threading.Thread(target=run).start()
        assert entered.wait(60)


def test_a_second_model_of_processor_gets_a_board_of_its_own(desk):
    def board_of(name, **settings):
        slot = WorkerSlot(device=replace(cpu_device(), name=name), board="cpu")
        return register(desk.site, [slot], WorkerSettings(**settings))[0].board

    other = "Intel(R) Xeon(R) Gold 1234 CPU @ 2.50GHz"
    assert board_of(cpu_device().name) == board_of(other, any_cpu=True) == "cpu"
    assert board_of(other) == board_of(other) == "cpu-intel-xeon-gold-1234-2-50ghz"
    assert boards.kind_of(board_of(other)) is DeviceKind.CPU
    with pytest.raises(BoardTakenError):
        desk.write(queue.register_board, "cpu", replace(cpu_device(), name=other))

    job = desk.submit("ada", board=board_of(other))
    desk.build_all()
    assert desk.claim(JobQueue("cpu")) is None
    desk.end(desk.claim(JobQueue(job.board)), leases.finish, ACCEPTED)
    assert desk.read(queue.gpu_seconds, job.entrant, since=job.created_at) == 0
