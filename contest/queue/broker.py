"""Celery messages that wake workers. One names no job, so losing or repeating it costs nothing but a short wait."""

import threading
from collections import Counter
from queue import SimpleQueue
from urllib.parse import parse_qs, urlsplit

import structlog
from celery import Celery
from sqlalchemy import URL, event
from sqlalchemy.orm import Session

from kerneljudge.contest.queue import sql_transport
from kerneljudge.contest.queue.queues import JobQueue
from kerneljudge.contest.settings import Settings
from kerneljudge.contest.site import Site
from kerneljudge.judge.text import say

WAKE_TASK = "kerneljudge.take_jobs"
# A woken worker goes on until its queue is empty, so a large batch needs no message for each job.
MOST_WAKES_PER_COMMIT = 64

log = structlog.get_logger()


class BrokerUrlError(Exception):
    pass


def broker_url(settings: Settings) -> str:
    if settings.broker_url is not None:
        if "://" not in settings.broker_url:
            # Celery would take it for the name of an AMQP host.
            raise BrokerUrlError(say("KERNELJUDGE_BROKER_URL must look like redis://:password@host:6379/0."))
        return _checking_certificates(settings.broker_url)
    settings.data.mkdir(parents=True, exist_ok=True, mode=0o700)
    return URL.create("sqla+sqlite", database=str(settings.data.resolve() / "broker.sqlite")).render_as_string()


def _checking_certificates(url: str) -> str:
    """Celery checks none unless the URL asks for it."""
    parts = urlsplit(url)
    if parts.scheme != "rediss" or "ssl_cert_reqs" in parse_qs(parts.query):
        return url
    # Ours come first, since the last value of a name counts.
    return parts._replace(query=f"ssl_cert_reqs=required&ssl_check_hostname=true&{parts.query}".rstrip("&")).geturl()


def celery_app(settings: Settings) -> Celery:
    sql_transport.register()
    app = Celery("kerneljudge", broker=broker_url(settings), set_as_current=False)
    app.conf.update(
        accept_content=["json"],
        task_acks_late=True,
        task_ignore_result=True,
        task_publish_retry_policy={"max_retries": 1},
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if app.conf.broker_url.startswith("redis"):
        # Or a Redis that vanished without closing its connections is waited for without end.
        app.conf.broker_transport_options = {
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
        }
    return app


def wake_after_commit(db: Session, line: JobQueue) -> None:
    db.info.setdefault(WAKE_TASK, Counter())[line] += 1


class Waker:
    """Publishes what committed transactions asked for, on a thread of its own: a broker that is down delays nobody."""

    def __init__(self, site: Site) -> None:
        self._app = celery_app(site.settings)
        self._pending: SimpleQueue[Counter[JobQueue]] = SimpleQueue()
        event.listen(site.sessions, "after_commit", self._after_commit)
        threading.Thread(target=self._publish_forever, name="waker", daemon=True).start()

    def _after_commit(self, db: Session) -> None:
        if not db.in_nested_transaction() and (wakes := db.info.pop(WAKE_TASK, None)):
            self._pending.put(wakes)

    def _publish_forever(self) -> None:
        while True:
            wakes = self._pending.get()
            while not self._pending.empty():
                wakes += self._pending.get()
            try:
                for queue, count in wakes.items():
                    for _ in range(min(count, MOST_WAKES_PER_COMMIT)):
                        self._app.send_task(WAKE_TASK, queue=queue.name, ignore_result=True)
            except Exception as error:
                log.warning("the broker took no message; workers will find the job when they poll", error=str(error))


def connect(site: Site) -> None:
    """Have this site's transactions wake workers. Without it, a job waits for a worker's next poll."""
    Waker(site)
