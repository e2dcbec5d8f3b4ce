"""Whether a worker's Celery consumer works. A worker whose consumer does not still polls, but is not ready."""

import time
from typing import Any

from celery import Celery, bootsteps

# A consumer that fails as soon as it has started never lasts this long.
STEADY_SECONDS = 1.0


class Listening:
    def __init__(self) -> None:
        self._since = float("inf")

    def __bool__(self) -> bool:
        return time.monotonic() - self._since > STEADY_SECONDS

    def end(self, *_: object) -> None:
        self._since = float("inf")

    def follow(self, app: Celery) -> None:
        listening = self

        class Step(bootsteps.StartStopStep):  # type: ignore[misc]
            """Celery starts it once the queue is consumed, and stops it when the connection is lost."""

            requires = ("celery.worker.consumer.tasks:Tasks",)
            stop = shutdown = listening.end

            def start(self, _consumer: Any) -> None:
                listening._since = time.monotonic()

        app.steps["consumer"].add(Step)
