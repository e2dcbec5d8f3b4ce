"""What becomes of a job when its attempts succeed, fail or vanish, and what it costs."""

from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from kerneljudge.contest import queue
from kerneljudge.contest.dispatch import leases, sweeper
from kerneljudge.contest.dispatch.leases import Lease
from kerneljudge.contest.queue import Job, JobKind
from kerneljudge.contest.queue.workers import BoardTakenError
from kerneljudge.contest.tables.base import now
from kerneljudge.contest.tables.problems import ProblemVersion
from kerneljudge.contest.tables.queue import Artifact
from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.text import say
from tests.worker.desk import ACCEPTED, BUILD, H100, RUN

FAULT = Result.of(Verdict.JUDGE_ERROR, say("The control was off."), device_seconds=9.0)


def run_next(desk):
    desk.build_all()
    return desk.claim(RUN)


def pass_time(desk, seconds):
    with desk.site.writing() as db:
        for job in db.scalars(select(Job).where(Job.lease_until.is_not(None))):
            job.claimed_at -= timedelta(seconds=seconds)
            job.lease_until -= timedelta(seconds=seconds)
        sweeper.release_lapsed(db)


def charged(desk, job):
    return desk.read(queue.gpu_seconds, job.entrant, since=now() - timedelta(hours=1))


def test_only_the_attempt_that_holds_the_lease_stores_a_verdict(desk):
    desk.submit("ada")
    stale = run_next(desk)
    for _ in range(3):
        pass_time(desk, 10)
        assert desk.write(leases.renew, Lease(stale.id, stale.attempt), say("Timing."))
    assert str(desk.status(stale).progress) == "Timing."

    desk.submit("bo")
    pass_time(desk, 16)
    current = run_next(desk)
    assert (current.id, current.attempt) == (stale.id, stale.attempt + 1)
    wrong = Result.of(Verdict.WRONG_ANSWER, say("Wrong."))
    assert not desk.write(leases.renew, Lease(stale.id, stale.attempt), None)
    assert not desk.end(stale, leases.finish, wrong)
    assert desk.end(current, leases.finish, ACCEPTED)
    assert not desk.end(current, leases.finish, wrong)
    assert desk.result(current) == ACCEPTED
    assert charged(desk, current) == 3.0


def test_a_job_that_keeps_killing_workers_stops_and_is_free(desk):
    job = desk.submit("ada")
    deaths = 0
    while run_next(desk):
        pass_time(desk, 16)
        deaths += 1
    assert deaths == 4
    assert desk.result(job).verdict is Verdict.JUDGE_ERROR
    assert charged(desk, job) == 0


def test_a_fault_of_the_judge_is_retried_and_never_charged(desk):
    recovers = desk.submit("ada")
    desk.end(run_next(desk), leases.finish, FAULT)
    assert (desk.status(recovers).state, desk.result(recovers)) == ("queued", None)
    desk.end(run_next(desk), leases.finish, ACCEPTED)
    assert charged(desk, recovers) == ACCEPTED.device_seconds

    hopeless = desk.submit("bo")
    job = run_next(desk)
    pass_time(desk, 5)
    desk.end(job, leases.build_again, "request")
    tries = 0
    while job := run_next(desk):
        tries += desk.end(job, leases.finish, FAULT)
    assert (tries, desk.result(hopeless), charged(desk, hopeless)) == (3, FAULT, 0)


def test_a_check_that_the_judge_cannot_finish_says_so(desk):
    (check,) = desk.enqueue(desk.submit("ada"), kind=JobKind.CHECK)
    while job := desk.claim(RUN):
        desk.end(job, leases.finish, FAULT)
    version = desk.read(lambda db: db.get_one(ProblemVersion, check.problem_version_id))
    assert "The control was off." in str(version.check_failure)


def test_cancelling_charges_the_time_used_and_takes_the_lease_away(desk):
    running, waiting = desk.submit("ada"), desk.submit("ada")
    attempt = run_next(desk)
    pass_time(desk, 10)

    def cancel(job):
        return desk.write(lambda db: queue.cancel(db, db.get_one(Job, job.id)))

    assert [cancel(waiting), cancel(running), cancel(running)] == [True, True, False]
    assert not desk.end(attempt, leases.finish, ACCEPTED)
    assert desk.claim(RUN) is None
    assert 10 <= charged(desk, running) < 70


def test_gpu_seconds_leave_out_rejudges_the_cpu_and_what_is_past(desk):
    job, on_cpu = desk.submit("ada"), desk.submit("ada", board="cpu")
    desk.enqueue(job, kind=JobKind.REJUDGE)
    while attempt := desk.claim(BUILD):
        desk.end(attempt, leases.finish, ACCEPTED)
    assert charged(desk, job) == 3.0
    assert desk.read(queue.device_seconds, job.entrant, since=on_cpu.created_at) == 6.0
    desk.write(lambda db: db.execute(update(Job).values(finished_at=now() - timedelta(hours=2))))
    assert charged(desk, job) == 0


def test_an_artifact_is_stored_once_and_evicted_when_no_job_needs_it(desk):
    desk.submit("ada")
    desk.submit("bo")
    for left in (1, 0):
        desk.end(run_next(desk), leases.finish, ACCEPTED)
        desk.write(sweeper.evict_artifacts)
        assert desk.read(lambda db: db.scalar(select(func.count()).select_from(Artifact))) == left


def test_another_kind_of_gpu_cannot_join_a_board(desk):
    desk.write(queue.register_board, "h100-sxm", replace(H100, uuid="GPU-1"))
    with pytest.raises(BoardTakenError, match="H100 PCIe"):
        desk.write(queue.register_board, "h100-sxm", replace(H100, name="NVIDIA H100 PCIe"))
