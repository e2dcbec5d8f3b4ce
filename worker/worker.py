"""One worker: a builder, or the runner of one device. It does one job at a time, or several untimed ones.

A Celery task takes jobs when a message wakes it. A slow poll does the same, so that a broker that is down or was
emptied costs a few seconds. A third thread keeps the heartbeat.
"""

import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from datetime import timedelta
from functools import partial

import structlog
from sqlalchemy.exc import SQLAlchemyError

from kerneljudge.contest.database import without_pings
from kerneljudge.contest.dispatch import leases
from kerneljudge.contest.dispatch.leases import Lease
from kerneljudge.contest.queue.broker import WAKE_TASK, celery_app
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.queue.sql import is_outage
from kerneljudge.contest.queue.workers import Beat, count_ready
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.queue import Job, JobKind, Stage, WorkerState
from kerneljudge.judge.backends import Backend
from kerneljudge.judge.backends.process import ProcessJudge
from kerneljudge.judge.engine import DISTURBED, Cancelled
from kerneljudge.judge.result import Mode
from kerneljudge.judge.text import Text, say
from kerneljudge.worker.assignment import HAND_BACK, Assignment, Outcome
from kerneljudge.worker.autocommit import Autocommit
from kerneljudge.worker.health import Health
from kerneljudge.worker.heartbeat import Heartbeat, Hold
from kerneljudge.worker.listening import Listening

RETRY_SECONDS = 1.0
# The weight of the latest job in the mean that expected waits are made from.
PACE_WEIGHT = 0.2
# How many workers of a queue poll in each period, on average, and the most periods that one lets pass.
POLLS_A_PERIOD = 8
MOST_PERIODS = 20
# How often a runner that has room beside its jobs looks for another.
COMPANY_SECONDS = 0.25

log = structlog.get_logger()


def poll_interval(period: float, workers: int) -> float:
    """Drawn by lot, so that workers that started together do not poll together."""
    return period * random.uniform(1, min(max(1, 2 * workers / POLLS_A_PERIOD - 1), MOST_PERIODS))


def may_share(job: Job) -> bool:
    """These are never timed, and never see a hidden case."""
    return job.stage is Stage.RUN and job.mode is Mode.TEST and job.kind is not JobKind.CHECK


class Worker:
    def __init__(
        self,
        site: Site,
        judge: Backend,
        health: Health,
        beat: Beat,
        cores: AbstractContextManager[object] | None = None,
        siblings: Sequence[ProcessJudge] = (),
    ) -> None:
        """`cores` is held while the judge works, where workers take turns at a small machine's processor.

        Each of the judge's `siblings` takes one untimed job at a time.
        """
        self._siblings = siblings
        # All its jobs together use one connection.
        self._database = threading.Lock()
        self._heartbeat = Heartbeat(site, beat, judge.cancel)
        self._site = site
        self._autocommit = Autocommit(site)
        self._judge = judge
        self._health = health
        self._cores = cores or nullcontext()
        self._queue = JobQueue(beat.board)
        self._log = log.bind(worker=beat.name)
        self._working = threading.Lock()
        self._ready = threading.Event()
        self._listening = Listening()
        self._draining = threading.Event()
        self._halted = self._claim_in_doubt = False
        self._step_began = time.monotonic()
        self._poller = threading.Thread(target=self._poll, name="poll", daemon=True)

    def start(self) -> None:
        self._heartbeat.start()
        self._poller.start()
        threading.Thread(target=self._consume, name="celery", daemon=True).start()

    def drain(self) -> None:
        """Finish the jobs in hand, and take no other."""
        self._draining.set()
        self._health.abandon()
        self._ready.clear()
        self._heartbeat.update(state=WorkerState.DRAINING)

    def halt(self) -> None:
        """Give the jobs in hand back to the queue."""
        self._halted = True
        self.drain()
        self._heartbeat.revoke()
        self._judge.cancel()

    def is_ready(self) -> bool:
        return self._ready.is_set()

    def is_listening(self) -> bool:
        return bool(self._listening)

    def seconds_busy(self) -> float:
        """How long the present job or self-test has taken."""
        return time.monotonic() - self._step_began if self._working.locked() else 0.0

    def has_stopped(self) -> bool:
        return not self._poller.is_alive()

    def _poll(self) -> None:
        self.take_jobs()
        while not self._draining.wait(self._seconds_to_next_poll()):
            self.take_jobs()
        with self._working:
            self._heartbeat.stop()

    def _seconds_to_next_poll(self) -> float:
        """The workers of a large pool share the polling, so that an idle fleet costs the database little."""
        ready = 0
        if self.is_ready():
            with suppress(SQLAlchemyError), self._autocommit.reading() as db:
                ready = count_ready(db, self._queue.board)
        return poll_interval(self._site.settings.poll_seconds, ready)

    def _consume(self) -> None:
        app = celery_app(self._site.settings)
        app.set_current()
        self._listening.follow(app)

        def woken() -> None:
            # A worker that is not ready waits here, so that it swallows no more of the messages meant for others.
            self._ready.wait()
            self.take_jobs()

        app.task(woken, name=WAKE_TASK, shared=False)
        while self._ready.wait():
            try:
                app.WorkController(
                    hostname=self._heartbeat.beat.name,
                    queues=[self._queue.name],
                    pool_cls="solo",
                    concurrency=1,
                    without_gossip=True,
                    without_heartbeat=True,
                    without_mingle=True,
                ).start()
            except Exception:
                self._log.exception("the Celery consumer stopped")
            self._listening.end()
            time.sleep(RETRY_SECONDS)

    def take_jobs(self) -> None:
        """Until the queue is empty."""
        with self._working, structlog.contextvars.bound_contextvars(worker=self._heartbeat.beat.name):
            try:
                while self._is_fit() and (job := self._claim()):
                    if self._siblings and may_share(job):
                        self._attempt_side_by_side(job)
                    else:
                        self._attempt(job)
            except Exception as error:
                log.warning("could not take a job", error=str(error), exc_info=not is_outage(error))

    def _is_fit(self) -> bool:
        self._step_began = time.monotonic()
        if self._health.is_due() and not self._draining.is_set():
            with self._cores:
                self._health.examine()
        complaint = self._health.complaint()
        if self._draining.is_set():
            return False
        self._announce(complaint)
        return complaint is None

    def _announce(self, complaint: Text | None) -> None:
        state = WorkerState.SET_ASIDE if complaint else WorkerState.READY
        if complaint:
            self._ready.clear()
            if complaint != self._heartbeat.beat.reason:
                log.error("set aside", reason=str(complaint))
        elif not self._ready.is_set():
            self._ready.set()
            log.info("ready", queue=self._queue.name)
        self._heartbeat.update(state=state, reason=complaint, control_us=self._health.control_us)

    def _claim(self, only: Callable[[Job], bool] | None = None) -> Job | None:
        beat = self._heartbeat.beat
        was_cut_off, self._claim_in_doubt = self._claim_in_doubt, True
        with self._database, self._site.writing() as db:
            if was_cut_off:
                leases.give_back(db, beat.name)
            job = leases.claim(db, self._queue, worker=beat.name, device_id=beat.device_id, only=only)
        self._claim_in_doubt = False
        return job

    def _attempt_side_by_side(self, first: Job) -> None:
        """Until none is in hand. Once the next in the queue is a timed job, no other passes it."""
        free, running = list(self._siblings), dict[Future[None], ProcessJudge]()
        job: Job | None = first
        with ThreadPoolExecutor(len(free), "job") as threads:
            while job or running:
                if job:
                    sibling = free.pop()
                    running[threads.submit(self._attempt, job, sibling)] = sibling
                else:
                    for attempt in wait(running, COMPANY_SECONDS, FIRST_COMPLETED).done:
                        free.append(running.pop(attempt))
                        attempt.result()
                has_room = running and free and free[-1].lane.device.has_room
                is_fit = not (self._draining.is_set() or self._health.is_due() or self._health.lack_of_room())
                job = self._claim(only=may_share) if has_room and is_fit else None

    def _attempt(self, job: Job, sibling: ProcessJudge | None = None) -> None:
        began = self._step_began = time.monotonic()
        excused_before, claimed_at = sibling.lane.excused_seconds if sibling else 0.0, job.claimed_at

        def excused() -> float:
            return sibling.lane.excused_seconds - excused_before if sibling else 0.0

        def own_seconds() -> float:
            return time.monotonic() - began - excused()

        about = {"worker": self._heartbeat.beat.name, "job": job.id, "submission": job.submission_id}
        with (
            structlog.contextvars.bound_contextvars(**about),
            self._heartbeat.holding(Lease(job.id, job.attempt)) as hold,
        ):
            log.info("building" if job.stage is Stage.BUILD else "running", attempt=job.attempt, board=job.board)
            if sibling and claimed_at:
                hold.interrupt, hold.charged_since = sibling.cancel, lambda: claimed_at + timedelta(seconds=excused())
            outcome = self._perform(job, hold, sibling or self._judge, own_seconds)
            try:
                self._store(hold, outcome)
            except Exception:
                log.exception("the outcome could not be stored")
                self._store(hold, Outcome.fault(job, say("The judge could not store its result.")))
        seconds, pace = own_seconds(), self._heartbeat.beat.mean_job_seconds
        self._heartbeat.update(mean_job_seconds=seconds if pace is None else pace + PACE_WEIGHT * (seconds - pace))
        if outcome.judges_fault:
            self._health.suspect()
            # So that a passing fault does not use up a job's tries, and another worker has the chance to take it.
            self._draining.wait(RETRY_SECONDS)

    def _perform(self, job: Job, hold: Hold, judge: Backend, own_seconds: Callable[[], float]) -> Outcome:
        try:
            with self._database, self._autocommit.reading() as db:
                assignment = Assignment.load(db, job)
            with self._cores:
                if hold.revoked or self._halted:
                    return HAND_BACK
                outcome = self._within_its_time(assignment, hold, judge, own_seconds)
        except Cancelled:
            log.info("interrupted")
            return HAND_BACK
        except Exception as error:
            if is_outage(error):
                return HAND_BACK
            log.exception("the judge broke")
            outcome = Outcome.fault(job, say("The judge itself failed. Nothing was charged. Tell an organizer."))
        if lack := self._health.lack_of_room():
            # Even a compile error may be the full disk's doing. The job's own files are gone, so it is not to blame.
            log.warning("the result is dropped", reason=str(lack))
            return HAND_BACK
        if complaint := self._health.glance():
            log.warning("the result is dropped", reason=str(complaint))
            return Outcome.fault(job, DISTURBED)
        return outcome

    def _within_its_time(
        self, assignment: Assignment, hold: Hold, judge: Backend, own_seconds: Callable[[], float]
    ) -> Outcome:
        perform = partial(assignment.perform, judge, partial(self._heartbeat.report, hold=hold))
        if (allowed := assignment.seconds_allowed) is None:
            return perform()
        if not allowed:
            return Outcome.out_of_time(0.0)
        before, done = own_seconds(), threading.Event()

        def stop_in_time() -> None:
            while (left := allowed - (own_seconds() - before)) > 0:
                if done.wait(max(left, COMPANY_SECONDS)):
                    return
            self._heartbeat.revoke(hold)

        alarm = threading.Thread(target=stop_in_time, name="alarm")
        alarm.start()
        try:
            return perform()
        except Cancelled:
            if (seconds := own_seconds() - before) < allowed:
                raise
            return Outcome.out_of_time(seconds)
        finally:
            done.set()
            alarm.join()

    def _store(self, hold: Hold, outcome: Outcome) -> None:
        """Outlasts an outage of the database, so that finished work is not done again."""
        while True:
            try:
                with self._database, without_pings(), self._site.writing() as db:
                    if job := leases.held(db, hold.lease):
                        hold.locked = True
                        if hold.charged_since:
                            job.claimed_at = hold.charged_since()
                        outcome.store(db, job)
                    else:
                        log.info("the job is no longer this attempt's")
                return
            except Exception as error:
                hold.locked = False
                if not is_outage(error):
                    raise
                if self._halted:
                    return
                log.warning("the database does not answer", error=str(error))
                time.sleep(RETRY_SECONDS)
