"""Starts sandboxes, as forks of a process that has done its imports."""

import atexit
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import MappingProxyType
from typing import Self

from kerneljudge.judge.sandbox import privileges, syscalls
from kerneljudge.judge.sandbox.confined import Confined
from kerneljudge.judge.sandbox.environment import clean_environment, sandbox_environment
from kerneljudge.judge.sandbox.layers import Layers, is_trusting
from kerneljudge.judge.sandbox.model import Access, CannotConfineError, Limits, SandboxError
from kerneljudge.judge.sandbox.processes import Family
from kerneljudge.judge.sandbox.protocol import SandboxPlan, Started, receive, send
from kerneljudge.judge.sandbox.scratch import Folders
from kerneljudge.judge.sandbox.view import view_for
from kerneljudge.judge.text import say

_BOOTSTRAP = """
import json, sys
sys.path[:], requests, preload = json.loads(sys.argv.pop())
from kerneljudge.judge.sandbox.server import serve
serve(requests, preload)
"""
_NOTHING: Mapping[str, bytes] = MappingProxyType({})


@dataclass(frozen=True, kw_only=True)
class _Request:
    entry: str = ""
    argv: tuple[str, ...] = ()
    limits: Limits
    access: Access
    files: Mapping[str, bytes]
    descriptors: Sequence[int] = ()


class ForkServer:
    """Returns at once, and imports `preload` in the background. Its methods are thread-safe.

    `environment` is for what a preloaded library reads when it loads. With `layers`, exactly those are used.
    """

    def __init__(
        self, preload: Sequence[str] = (), *, environment: Mapping[str, str] | None = None, layers: Layers | None = None
    ) -> None:
        self._preload = list(preload)
        self._environment = clean_environment() | dict(environment or {})
        self._layers = layers or (Layers.available() if is_trusting() else None)
        self._lock = threading.Lock()
        self._closed = False
        self._launch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def layers(self) -> Layers:
        """Those in use, once a sandbox has started."""
        return self._layers or Layers.available()

    def close(self) -> None:
        """Sandboxes that it started run on until they are closed themselves."""
        with self._lock:
            self._closed = True
            self._stop()

    def spawn(
        self,
        entry: str,
        *,
        limits: Limits,
        access: Access,
        files: Mapping[str, bytes] = _NOTHING,
        descriptors: Sequence[int] = (),
    ) -> Confined:
        """Call "package.module:function" with copies of `descriptors`, in a scratch folder that holds `files`."""
        return self._start(_Request(entry=entry, limits=limits, access=access, files=files, descriptors=descriptors))

    def run_command(
        self, argv: Sequence[str | Path], *, limits: Limits, access: Access, files: Mapping[str, bytes] = _NOTHING
    ) -> Confined:
        """Start a program in a scratch folder that holds `files`. One that cannot be started exits with 127."""
        return self._start(_Request(argv=tuple(map(str, argv)), limits=limits, access=access, files=files))

    def _start(self, request: _Request) -> Confined:
        layers = self.layers
        try:
            confined = self._start_with(layers, request)
        except SandboxError:
            # Machines refuse namespaces in many ways, at any step. Once a sandbox has started, the matter is settled.
            if self._layers or not layers.namespaces:
                raise
            layers = replace(layers, namespaces=False)
            confined = self._start_with(layers, request)
        self._layers = layers
        return confined

    def _start_with(self, layers: Layers, request: _Request) -> Confined:
        gpu, debugger = request.access.gpu is not None, request.access.debugger
        if debugger and not layers.allows_debuggers:
            raise SandboxError("A debugger needs namespaces or KERNELJUDGE_OWN_CONTAINER, and has neither.")
        with ExitStack() as on_failure, ExitStack() as handed_over:
            supervisor, supervisors_end = socket.socketpair()
            on_failure.enter_context(supervisor)
            handed_over.enter_context(supervisors_end)
            output, printing = os.pipe()
            on_failure.callback(os.close, output)
            handed_over.callback(os.close, printing)
            folders = Folders.create(privileges.unused_user() if layers.own_user else None)
            on_failure.callback(folders.remove)
            if folders.owner is not None:
                # So that /dev/stdout can be opened.
                os.fchown(printing, folders.owner, folders.owner)
            for name, content in request.files.items():
                folders.write(name, content)
            plan = SandboxPlan(
                argv=request.argv,
                limits=request.limits,
                layers=layers,
                view=view_for(request.access),
                folders=folders,
                environment=sandbox_environment(folders.scratch, request.access),
                syscall_filter=syscalls.main_filter(
                    layers,
                    gpu=gpu,
                    debugger=debugger,
                    fenced=self._fenced,
                    ioctl_types=request.access.grants.ioctl_types,
                ),
                gpu=gpu,
                debugger=debugger,
            )
            try:
                self._ask_for_supervisor(request.entry, supervisors_end)
                supervisors_end.close()
                send(supervisor, plan, [printing, *request.descriptors])
                started, _ = receive(supervisor, Started)
            except ConnectionError as error:
                raise SandboxError(f"The fork server started no sandbox. {self._last_words()}") from error
            if started.error and layers.confines:
                raise CannotConfineError(
                    say("Code cannot be confined on this host. $reason.", reason=started.error.rstrip("."))
                )
            if started.error:
                raise SandboxError(f"No process could be started. {started.error}")
            on_failure.pop_all()
        family = Family(supervisor=started.supervisor, main=started.main, init=started.init, strays=not layers.confines)
        return Confined(plan, family, supervisor, output)

    def _ask_for_supervisor(self, entry: str, channel: socket.socket) -> None:
        with self._lock:
            if self._closed:
                raise SandboxError("The fork server is closed.")
            if self._process.poll() is not None:
                self._stop()
                self._launch()
            send(self._requests, entry, [channel.fileno()])

    def _launch(self) -> None:
        self._fenced = len(os.sched_getaffinity(0)) != os.cpu_count()
        self._requests, servers_end = socket.socketpair()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        arguments = [[str(Path(entry).absolute()) for entry in sys.path], servers_end.fileno(), self._preload]
        with servers_end:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-c", _BOOTSTRAP, json.dumps(arguments)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=self._log,
                pass_fds=[servers_end.fileno()],
                env=self._environment,
                cwd="/",
                # Ctrl-C is for the controller, which then ends its sandboxes in order.
                start_new_session=True,
            )

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._requests.close()
        self._log.close()

    def _last_words(self) -> str:
        with self._lock:
            return "" if self._closed else os.pread(self._log.fileno(), 1 << 16, 0).decode(errors="replace")


def run_command(
    argv: Sequence[str | Path], *, limits: Limits, access: Access, files: Mapping[str, bytes] = _NOTHING
) -> Confined:
    """`ForkServer.run_command`, from a server that has nothing to import."""
    return _plain_server(os.getpid(), is_trusting()).run_command(argv, limits=limits, access=access, files=files)


@cache
def _plain_server(_for_process: int, _trusting: bool) -> ForkServer:
    server = ForkServer()
    atexit.register(server.close)
    return server
