"""/healthz, /readyz and /metrics, for orchestrators and Prometheus."""

import os
import shutil
import time
from http import HTTPMethod
from pathlib import Path

from fastapi import FastAPI, HTTPException, Response
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, values
from prometheus_client.exposition import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kerneljudge.contest.database import OUTAGES
from kerneljudge.contest.queue.metrics import QueueCollector
from kerneljudge.contest.site import Site

_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


def count_together(folder: Path) -> None:
    """Before `install`, for processes that share a port: whichever is asked, it gives the requests of them all."""
    os.environ[_FOLDER] = str(folder)
    values.ValueClass = values.MultiProcessValue()  # type: ignore[no-untyped-call]


def install(app: FastAPI, site: Site) -> None:
    registry, own = CollectorRegistry(), CollectorRegistry()
    registry.register(QueueCollector(site))
    ProcessCollector(registry=registry)
    if together := _FOLDER in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    app.add_middleware(RequestTimer, registry=own if together else registry)

    @app.get("/healthz", include_in_schema=False)
    async def healthz() -> dict[str, str]:
        """Asks nothing of the database: starting the server again would not mend that."""
        return {"status": "ok"}

    @app.get("/readyz", include_in_schema=False)
    def readyz() -> dict[str, str]:
        """Whether a submission could be stored. Without the broker it is still taken and judged."""
        try:
            with site.reading() as db:
                db.execute(select(1))
        except (DBAPIError, *OUTAGES):
            raise _no_database() from None
        if _is_full(site):
            raise HTTPException(503, "The disk of the data folder is full.")
        if (reporter := getattr(app.state, "reporter", None)) and not reporter.can_write:
            raise HTTPException(503, "The database takes no writes.")
        return {"status": "ok"}

    @app.get("/metrics", include_in_schema=False)
    def metrics() -> Response:
        try:
            return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)
        except DBAPIError:
            raise _no_database() from None


def _is_full(site: Site) -> bool:
    """A small write proves nothing on SQLite, whose log has room of its own. PostgreSQL's disk cannot be seen."""
    on_sqlite = site.engine.dialect.name == "sqlite"
    return on_sqlite and shutil.disk_usage(str(site.engine.url.database)).free < site.settings.max_submission_bytes


def _no_database() -> HTTPException:
    return HTTPException(503, "The database does not answer.")


class RequestTimer:
    """Times each request up to the start of its response, so that an event stream does not count as a slow one."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        labels = ["method", "route", "status"]
        self._seconds = Histogram("kerneljudge_http_request_seconds", "Time to answer.", labels, registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, answered = time.perf_counter(), False

        def observe(status: int) -> None:
            # Labels come from closed sets only, or a visitor could fill memory with new series.
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._seconds.labels(method, route, status).observe(time.perf_counter() - began)

        async def send_observed(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                observe(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, send_observed)
        except Exception:
            if scope["type"] == "http" and not answered:
                observe(500)
            raise
