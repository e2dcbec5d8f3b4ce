"""One worker: a builder, or the runner of one device. It does one job at a time.

A Celery task takes jobs when a message wakes it. A slow poll does the same, so that a broker that is down or was
emptied costs a few seconds. A third thread keeps the heartbeat.
"""

import random
import threading
import time
from contextlib import AbstractContextManager, nullcontext, suppress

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
from kerneljudge.contest.tables.queue import Job, Stage, WorkerState
from kerneljudge.judge.backends import Backend
from kerneljudge.judge.engine import Cancelled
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

log = structlog.get_logger()


def poll_interval(period: float, workers: int) -> float:
    """Drawn by lot, so that workers that started together do not poll together."""
    return period * random.uniform(1, min(max(1, 2 * workers / POLLS_A_PERIOD - 1), MOST_PERIODS))


class Worker:
    def __init__(
        self,
        site: Site,
        judge: Backend,
        health: Health,
        beat: Beat,
        cores: AbstractContextManager[object] | None = None,
    ) -> None:
        """`cores` is held while the judge works, where workers take turns at a small machine's processor."""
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
        """Finish the job in hand, and take no other."""
        self._draining.set()
        self._health.abandon()
        self._ready.clear()
        self._heartbeat.update(state=WorkerState.DRAINING)

    def halt(self) -> None:
        """Give the job in hand back to the queue."""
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
                    with structlog.contextvars.bound_contextvars(job=job.id, submission=job.submission_id):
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

    def _claim(self) -> Job | None:
        beat = self._heartbeat.beat
        was_cut_off, self._claim_in_doubt = self._claim_in_doubt, True
        with self._site.writing() as db:
            if was_cut_off:
                leases.give_back(db, beat.name)
            job = leases.claim(db, self._queue, worker=beat.name, device_id=beat.device_id)
        self._claim_in_doubt = False
        return job

    def _attempt(self, job: Job) -> None:
        self._step_began = time.monotonic()
        log.info("building" if job.stage is Stage.BUILD else "running", attempt=job.attempt, board=job.board)
        with self._heartbeat.holding(Lease(job.id, job.attempt)) as hold:
            outcome = self._perform(job, hold)
            try:
                self._store(hold, outcome)
            except Exception:
                log.exception("the outcome could not be stored")
                self._store(hold, Outcome.fault(job, say("The judge could not store its result.")))
            seconds, pace = self.seconds_busy(), self._heartbeat.beat.mean_job_seconds
        self._heartbeat.update(mean_job_seconds=seconds if pace is None else pace + PACE_WEIGHT * (seconds - pace))
        if outcome.judges_fault:
            self._health.suspect()
            # So that a passing fault does not use up a job's tries, and another worker has the chance to take it.
            self._draining.wait(RETRY_SECONDS)

    def _perform(self, job: Job, hold: Hold) -> Outcome:
        try:
            with self._autocommit.reading() as db:
                assignment = Assignment.load(db, job)
            with self._cores:
                if hold.revoked or self._halted:
                    return HAND_BACK
                outcome = self._within_its_time(assignment)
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
            return Outcome.fault(job, say("The GPU was disturbed during the run. Nothing was charged."))
        return outcome

    def _within_its_time(self, assignment: Assignment) -> Outcome:
        if (allowed := assignment.seconds_allowed) is None:
            return assignment.perform(self._judge, self._heartbeat.report)
        if not allowed:
            return Outcome.out_of_time(0.0)
        began, alarm = time.monotonic(), threading.Timer(allowed, self._heartbeat.revoke)
        alarm.start()
        try:
            return assignment.perform(self._judge, self._heartbeat.report)
        except Cancelled:
            if (seconds := time.monotonic() - began) < allowed:
                raise
            return Outcome.out_of_time(seconds)
        finally:
            alarm.cancel()
            alarm.join()

    def _store(self, hold: Hold, outcome: Outcome) -> None:
        """Outlasts an outage of the database, so that finished work is not done again."""
        while True:
            try:
                with without_pings(), self._site.writing() as db:
                    if job := leases.held(db, hold.lease):
                        hold.locked = True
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
