"""The queue and the fleet for Prometheus. They are read from the database, so every server gives the same figures."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from kerneljudge.contest.queue.sql import clock
from kerneljudge.contest.queue.workers import fleet
from kerneljudge.contest.site import Site
from kerneljudge.contest.tables.evaluations import StoredEvaluation
from kerneljudge.contest.tables.queue import OPEN, Job, JobKind, JobState, KnownBoard, Stage, Tally, WorkerState

BUILDERS = "builders"


class QueueCollector(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> list[Metric]:
        with self._site.reading() as db:
            boards = list(db.scalars(select(KnownBoard.name)))
            return [*_jobs(db, boards), _workers(db, boards), *_totals(db), _evaluations(db)]


def _jobs(db: Session, boards: list[str]) -> Iterator[Metric]:
    group = (Job.board, Job.stage, Job.state)
    query = select(*group, func.count().label("jobs"), func.min(Job.created_at).label("oldest"))
    rows = db.execute(query.where(Job.state.in_(OPEN)).group_by(*group)).all()
    now = clock(db)
    jobs = GaugeMetricFamily("kerneljudge_jobs", "Jobs that have not ended.", labels=["board", "stage", "state"])
    demand = GaugeMetricFamily("kerneljudge_demand", "Queued plus running jobs that need a pool.", labels=["pool"])
    age = GaugeMetricFamily("kerneljudge_oldest_queued_seconds", "Age of the oldest waiting job.", labels=["board"])
    for row in rows:
        jobs.add_metric([row.board, row.stage, row.state], row.jobs)
    # A series that is always there, at zero too, is what lets an autoscaler bring a pool back from nothing.
    demand.add_metric([BUILDERS], sum(row.jobs for row in rows if row.stage is Stage.BUILD))
    for board in boards:
        own = [row for row in rows if row.board == board]
        demand.add_metric([board], sum(row.jobs for row in own))
        oldest = min((row.oldest for row in own if row.state is JobState.QUEUED), default=now)
        age.add_metric([board], (now - oldest).total_seconds())
    yield from (jobs, demand, age)


def _workers(db: Session, boards: list[str]) -> Metric:
    counts = Counter((worker.board or BUILDERS, worker.state if worker.live else "silent") for worker in fleet(db))
    workers = GaugeMetricFamily("kerneljudge_workers", "Workers by state.", labels=["pool", "state"])
    for pool in (BUILDERS, *boards):
        for state in (*WorkerState, "silent"):
            workers.add_metric([pool, state], counts[pool, state])
    return workers


def _totals(db: Session) -> Iterator[Metric]:
    labels = ["board", "outcome"]
    ended = CounterMetricFamily("kerneljudge_jobs_ended", "Jobs that have ended.", labels=labels)
    device = CounterMetricFamily("kerneljudge_device_seconds", "Device time of ended jobs.", labels=labels)
    waited = CounterMetricFamily("kerneljudge_turnaround_seconds", "Receipt to end, of ended jobs.", labels=labels)
    for tally in db.scalars(select(Tally)):
        for family, value in ((ended, tally.jobs), (device, tally.device_seconds), (waited, tally.turnaround_seconds)):
            family.add_metric([tally.board, tally.outcome], value)
    yield from (ended, device, waited)


def _evaluations(db: Session) -> Metric:
    waiting = select(func.count()).where(Job.state.in_(OPEN), Job.kind == JobKind.EVALUATION)
    evaluations = GaugeMetricFamily("kerneljudge_evaluations", "Those that have not ended, and all.", labels=["state"])
    evaluations.add_metric(["open"], db.scalars(waiting).one())
    evaluations.add_metric(["stored"], db.scalars(select(func.count()).select_from(StoredEvaluation)).one())
    return evaluations
