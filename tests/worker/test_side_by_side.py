"""A runner takes several untimed jobs at once, and none beside a timed one."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from kerneljudge.contest import queue
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.queue.workers import Beat
from kerneljudge.judge import Mode, Verdict
from kerneljudge.judge.backends.process import ProcessJudge
from kerneljudge.judge.controller import sharing
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.worker.health import Health
from kerneljudge.worker.plan import plan
from kerneljudge.worker.settings import WorkerSettings
from kerneljudge.worker.worker import Worker
from tests.worker.desk import BUILD, H100, Desk
from tests.worker.sources import slow, solution

CPU = JobQueue("cpu")


class Fit(Health):
    def is_due(self):
        return False


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_untimed_jobs_share_a_runner_and_pay_their_share_and_none_passes_a_timed_one(tmp_path):
    desk = Desk(tmp_path, None)
    with closing(desk.site), ProcessJudge("cpu") as judge, ThreadPoolExecutor() as pool:

        def worker(line, siblings=()):
            beat = Beat(name=line.name, stage=line.stage, board=line.board, device_id="test", version="0")
            return Worker(desk.site, judge, Fit(WorkerSettings(), judge), beat, siblings=siblings)

        def built(name, source, mode=Mode.TEST):
            job = desk.submit(name, source, board="cpu", mode=mode)
            worker(BUILD).take_jobs()
            return job

        endless, quick = built("ada", slow(1000)), built("bob", slow(2))
        wrong = built("cy", solution("return a - b"))
        timed, late = built("di", solution(), Mode.BENCHMARK), built("ed", solution())
        runner = worker(CPU, [judge.sibling() for _ in range(4)])
        runner._heartbeat.start()
        began, working = time.monotonic(), pool.submit(runner.take_jobs)
        try:
            until(lambda: desk.result(quick))
            time.sleep(1.2)
            assert [desk.fresh(job).state for job in (endless, wrong, timed, late)] == ["running"] * 2 + ["queued"] * 2
        finally:
            desk.write(lambda db: queue.cancel(db, db.merge(endless, load=False)))
            held = time.monotonic() - began
            working.result()
            runner._heartbeat.stop()

        verdicts = [desk.result(job).verdict for job in (quick, wrong, late)]
        assert verdicts == [Verdict.ACCEPTED, Verdict.WRONG_ANSWER, Verdict.ACCEPTED]
        assert desk.result(timed).speedup
        assert desk.fresh(wrong).attempt == desk.fresh(quick).attempt
        assert 0 < desk.fresh(endless).device_seconds + desk.fresh(quick).device_seconds < held


def test_only_gpus_are_shared_unless_the_settings_say_otherwise(tmp_path, monkeypatch):
    monkeypatch.setattr(sharing, "usable_processors", lambda: 16)
    monkeypatch.setattr(sharing, "problem_memory_bytes", lambda: 96 << 30)

    def jobs(devices, **settings):
        return [slot.jobs_at_once for slot in plan(devices, 0, WorkerSettings(**settings), tmp_path)]

    assert jobs([H100, cpu_device()]) == [8, 1]
    assert jobs([H100, replace(H100, uuid="GPU-1")]) == [4, 4]
    assert jobs([H100], jobs_at_once=1) == [1]
