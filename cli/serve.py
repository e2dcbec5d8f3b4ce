"""`kerneljudge serve`"""

import gc
import os
import resource
import shlex
import socket
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import click
import uvicorn
from fastapi import FastAPI

from kerneljudge.api import health
from kerneljudge.cli import http_processes
from kerneljudge.cli.http_processes import HttpProcesses
from kerneljudge.cli.migrate import prepare
from kerneljudge.cli.opening import data_option, opened
from kerneljudge.cli.proxies import trusted_proxies
from kerneljudge.cli.service import Service, Signals
from kerneljudge.cli.speaking import tell
from kerneljudge.cli.words import word
from kerneljudge.cli.worker import builders_option, device_option, plan_slots
from kerneljudge.contest import queue
from kerneljudge.contest.accounts.users import has_admin
from kerneljudge.contest.arrivals import Reporter
from kerneljudge.contest.dispatch.sweeper import Sweeper
from kerneljudge.contest.queue.watching import watcher_of
from kerneljudge.contest.site import Site
from kerneljudge.judge.text import say
from kerneljudge.worker.slot import WorkerSlot, register
from kerneljudge.worker.supervisor import Supervisor

# For the requests in progress.
SHUTDOWN_SECONDS = 3
MOST_CONNECTIONS = 65536
# A thread gives up the interpreter at each statement that it sends, and by default waits 5 ms to get it back.
SWITCH_SECONDS = 0.001
# With Python's 700, every fourth page of large standings pauses 40 ms for a full garbage collection.
YOUNG_OBJECTS = 10_000


@click.command()
@data_option
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@device_option
@builders_option
@click.option("--only-http", is_flag=True, help="Leave migration, workers and sweeper to other containers.")
def command(data: Path | None, host: str, port: int, device: str, builders: int | None, only_http: bool) -> None:
    """Run the judge: pages, API, and a worker for each device of this machine."""
    signals = Signals()
    with opened(data) as (site, settings), ExitStack() as stack:
        count = site.settings.http_processes or http_processes.usual_count()
        listeners = [stack.enter_context(each) for each in _listen(host, port, count)]
        slots: list[WorkerSlot] = []
        if only_http:
            signals.await_database(site)
        else:
            slots = plan_slots(device, builders, site, settings)
            prepare(site, signals)
            slots = register(site, slots, settings)
        if untimed := next((slot.cores for slot in slots if not slot.is_timed_on_cpu), None):
            os.sched_setaffinity(0, untimed)
        beside: list[Service] = [] if only_http else [Supervisor(slots, site.settings), Sweeper(site)]
        _serve(site, listeners, _greeting(site, listeners[0], slots), beside, signals)


def _serve(site: Site, listeners: list[socket.socket], greeting: str, beside: list[Service], signals: Signals) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    # Each reader who waits for a result keeps a connection, and the usual limit is 1,024.
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, MOST_CONNECTIONS), most_files))
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(YOUNG_OBJECTS)
    health.count_together(folder := http_processes.shared_folder())
    app = build_app(site)
    # A connection must not be used on both sides of a fork.
    site.engine.dispose()

    def server(listener: socket.socket, greeting: str = "", *beside: Service) -> Server:
        queue.connect(site)
        return Server(site, listener, greeting, *beside, app=app)

    others = HttpProcesses(listeners, server, folder)
    try:
        signals.run(server(listeners[0], greeting, others, *beside))
    finally:
        others.halt()


def build_app(site: Site) -> FastAPI:
    # `kerneljudge --help` imports this module, and would wait two seconds for the routes.
    from kerneljudge.api.app import create_app
    from kerneljudge.web.app import create_pages

    app = create_app(site)
    health.install(app, site)
    app.mount("/", create_pages(site))
    return app


class Server(uvicorn.Server):
    """The HTTP server and what runs beside it. Any signal halts them all: jobs go back to the queue."""

    def __init__(
        self, site: Site, listener: socket.socket, greeting: str, *beside: Service, app: FastAPI | None = None
    ) -> None:
        app = app or build_app(site)
        self._reporter = app.state.reporter = Reporter(site)
        super().__init__(
            uvicorn.Config(
                app, log_config=None, timeout_graceful_shutdown=SHUTDOWN_SECONDS, forwarded_allow_ips=trusted_proxies()
            )
        )
        self._watcher = watcher_of(site)
        self._greeting = greeting
        self._beside = beside
        self._thread = threading.Thread(target=self._run, args=(listener,), name="http", daemon=True)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self._greeting:
            click.echo(self._greeting)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._watcher.dismiss()
        await super().shutdown(sockets)

    def _run(self, listener: socket.socket) -> None:
        with self._reporter:
            self.run([listener])

    def start(self) -> None:
        for service in self._beside:
            service.start()
        self._thread.start()

    def halt(self) -> None:
        self.should_exit = True
        for service in self._beside:
            service.halt()

    drain = halt

    def has_stopped(self) -> bool:
        if self._thread.is_alive():
            return False
        if not self.should_exit:
            raise click.ClickException(tell(say("The HTTP server stopped by itself.")))
        return all(service.has_stopped() for service in self._beside)


def _listen(host: str, port: int, count: int) -> list[socket.socket]:
    """One for each process, so that the kernel deals out connections. From a shared one, one process takes a burst."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        # Without `reuse_port` first, or we would share the port with another server.
        with socket.create_server((host, port), family=family) as alone:
            port = alone.getsockname()[1]
        listeners = [socket.create_server((host, port), family=family, reuse_port=True) for _ in range(count)]
    except OSError as error:
        raise click.ClickException(
            tell(
                say(
                    "Cannot listen on $host:$port: $reason. Try another --port.",
                    host=host,
                    port=port,
                    reason=error.strerror,
                )
            )
        ) from None
    for listener in listeners:
        # Connections inherit it. Without it, every response on a kept connection waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listeners


def _greeting(site: Site, listener: socket.socket, slots: list[WorkerSlot]) -> str:
    host, port = listener.getsockname()[:2]
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    lines = [tell(say("kerneljudge is at $address", address=address))]
    lines += [f"  {word('board')} {slot.board}: {slot.device.name}" for slot in slots if slot.board]
    if not has_admin(site):
        program = [sys.executable, "-m", "kerneljudge"] if sys.argv[0].endswith(".py") else [sys.argv[0]]
        place = [] if site.settings.database_url else ["--data", str(site.settings.data.resolve())]
        lines += [
            tell(say("There is no admin yet. This makes one, and prints a token:")),
            "  " + shlex.join([*program, "user", "add", "admin", "--role", "admin", *place]),
            tell(
                say(
                    "Sign in with it at $address/sign-in?with=token",
                    address=(site.settings.public_url or address).rstrip("/"),
                )
            ),
        ]
    return "\n".join(lines)
