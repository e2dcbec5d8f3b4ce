"""Who goes next, and what those who wait are told."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from statistics import fmean

import pytest
from sqlalchemy import text, update

from kerneljudge.contest import queue
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.queue import JobKind, affinity, workers
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.queue import DeviceAffinity, WorkerRecord, WorkerState
from kerneljudge.worker.worker import POLLS_A_PERIOD, poll_interval
from tests.services import wait_for
from tests.worker.desk import ACCEPTED, BUILD, RUN


def test_a_first_job_is_among_the_next_two_while_another_has_200_queued(desk):
    desk.enqueue(desk.submit("flood"), 200)
    first = desk.submit("ada")
    started = [desk.claim(BUILD), desk.claim(BUILD)]
    assert first.id in [job.id for job in started]

    # Its build is slow, and all 200 reach the board's line before it.
    desk.build_all()
    for job in started:
        desk.end(job, leases.finish_build, b"built")
    assert desk.status(first).place <= 2
    assert first.id in [desk.claim(RUN).id, desk.claim(RUN).id]


def test_those_who_submit_one_by_one_do_not_starve_one_with_many(desk):
    many = desk.submit("flood")
    desk.enqueue(many, 20)
    others = {job.entrant: job for job in (desk.submit("ada"), desk.submit("bo"))}
    served = []
    for _ in range(12):
        served.append(entrant := desk.claim(BUILD).entrant)
        if entrant in others:
            desk.enqueue(others[entrant])
    assert served == [many.entrant, *others] * 4


def test_a_rejudge_of_everyone_counts_as_one_entrant(desk):
    own = [desk.submit(name) for name in ("ada", "bo", "cy")]
    desk.build_all()
    for job in own:
        desk.enqueue(job, 5, JobKind.REJUDGE, batch="all")
    fresh = desk.submit("ada")
    assert desk.status(fresh).place == 2
    assert desk.read(queue.open_jobs, entrant=fresh.entrant) == 2
    assert desk.read(queue.open_jobs, batch="all") == 15


def test_places_are_the_order_in_which_jobs_then_start(desk):
    chance = random.Random(1)
    firsts = [desk.submit(f"user{number}") for number in range(5)]
    jobs = firsts + [job for _ in range(12) for job in desk.enqueue(chance.choice(firsts), chance.randint(1, 3))]
    for _ in range(3):
        desk.claim(BUILD)
    places = {job.id: place for job in jobs if (place := desk.status(job).place)}
    assert [places[desk.claim(BUILD).id] for _ in places] == list(range(1, len(jobs) - 2))


def test_no_job_is_claimed_twice(desk):
    desk.enqueue(desk.submit("ada"), 29)
    desk.enqueue(desk.submit("bo"), 29)

    def take_all(worker):
        return [job.id for job in iter(lambda: desk.claim(BUILD, str(worker)), None)]

    with ThreadPoolExecutor(6) as pool:
        taken = [number for numbers in pool.map(take_all, range(6)) for number in numbers]
    assert len(taken) == len(set(taken)) == 60


def test_waiting_is_explained(desk):
    job = desk.submit("ada")
    last = desk.enqueue(job, 4)[-1]
    assert "h100-sxm has no live worker" in str(desk.status(job).notice)
    desk.beat("GPU-0", RUN, WorkerState.SET_ASIDE)
    assert "health checks" in str(desk.status(job).notice)
    desk.beat("GPU-1", RUN, mean_job_seconds=10.0)
    assert "No builder" in str(desk.status(job).notice)
    assert desk.status(job).expected_wait_seconds is None

    desk.beat("builder", BUILD, mean_job_seconds=1.0)
    desk.build_all()
    assert desk.status(last) == queue.JobStatus(state="queued", place=5, expected_wait_seconds=45.0)
    desk.beat("GPU-0", RUN, mean_job_seconds=10.0)
    assert desk.status(last).expected_wait_seconds == 22.5
    boards = [(board.name, board.live_workers, board.queued) for board in desk.read(queue.boards)]
    assert boards == [("h100-sxm", 2, 5), ("cpu", 0, 0)]

    desk.write(lambda db: db.execute(update(WorkerRecord).values(seen_at=now() - timedelta(minutes=1))))
    assert "no live worker" in str(desk.status(job).notice)


def test_the_workers_of_a_long_line_share_the_polling(desk):
    for name, line, state in (("a", RUN, "ready"), ("b", RUN, "ready"), ("c", RUN, "set_aside"), ("d", BUILD, "ready")):
        desk.beat(name, line, WorkerState(state))
    assert [desk.read(workers.count_ready, line.board) for line in (RUN, BUILD)] == [2, 1]
    desk.write(lambda db: db.execute(update(WorkerRecord).values(seen_at=now() - timedelta(minutes=1))))
    assert desk.read(workers.count_ready, RUN.board) == 0

    assert {poll_interval(3, count) for count in range(POLLS_A_PERIOD + 1)} == {3}
    polls_a_period = 64 * 3 / fmean(poll_interval(3, 64) for _ in range(2000))
    assert 0.8 * POLLS_A_PERIOD < polls_a_period < 1.2 * POLLS_A_PERIOD
    assert max(poll_interval(3, 10_000) for _ in range(100)) <= 60


@pytest.mark.parametrize("desk", ["postgres"], indirect=True)
def test_of_two_devices_that_begin_a_remeasurement_at_once_one_gets_it_all(desk):
    finals = desk.enqueue(desk.submit("ada", board="cpu"), 2, JobKind.REMEASURE, batch="final")
    desk.build_all()
    line = JobQueue("cpu")
    desk.claim(line)
    waiting = text("SELECT count(*) FROM pg_locks WHERE NOT granted")
    with ThreadPoolExecutor(1) as pool, desk.site.writing() as db:
        assert leases.claim(db, line, worker="one", device_id="one").id == finals[0].id
        other = pool.submit(desk.claim, line, "other")
        wait_for(lambda: db.scalar(waiting), "the other device to want the batch")
    assert other.result() is None
    assert desk.claim(line, "one").id == finals[1].id


def test_a_remeasurement_stays_on_one_device_or_starts_over(desk):
    ordinary = desk.submit("ada")
    finals = desk.enqueue(ordinary, 3, JobKind.REMEASURE, batch="final")
    desk.build_all()
    assert desk.claim(RUN, "GPU-1").id == ordinary.id
    desk.end(desk.claim(RUN, "GPU-0"), leases.finish, ACCEPTED)
    assert desk.claim(RUN, "GPU-1") is None

    desk.beat("GPU-0", RUN)
    desk.write(lambda db: db.execute(update(DeviceAffinity).values(used_at=now() - timedelta(hours=1))))
    desk.write(affinity.restart_stranded)
    assert desk.claim(RUN, "GPU-1") is None

    desk.beat("GPU-0", RUN, WorkerState.SET_ASIDE)
    desk.write(affinity.restart_stranded)
    desk.build_all()
    assert desk.claim(RUN, "GPU-1").id == finals[0].id
    assert desk.claim(RUN, "GPU-0") is None
    assert [desk.claim(RUN, "GPU-1").id for _ in range(2)] == [job.id for job in finals[1:]]
