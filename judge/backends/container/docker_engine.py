"""The calls to Docker."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import docker
import msgspec
from docker.errors import APIError, DockerException
from docker.types import DeviceRequest, LogConfig, Mount
from docker.utils.socket import STDOUT, frames_iter

from kerneljudge import __version__
from kerneljudge.judge.device import Device
from kerneljudge.judge.sandbox import Limits, SandboxError
from kerneljudge.judge.sandbox.memory import machine_memory_bytes
from kerneljudge.judge.sandbox.output import Excerpt

CACHE_VOLUME = "kerneljudge-cache"
_CACHE = "/var/cache/kerneljudge"
_SHARE_OF_MEMORY = 0.9
# A referee and two players, or a few compilers, each of which may reach twice its limit before it is stopped.
_MOST_THREADS = 8 * Limits().threads
_SCRATCH_BYTES = 8 * Limits().disk_bytes
_GONE_OR_GOING = (404, 409)


class Container:
    def __init__(self, client: docker.DockerClient, identifier: str) -> None:
        self.errors = Excerpt()
        self._client = client
        self._id = identifier
        # Before the start, so that no output is missed.
        self._stream: Any = client.api.attach_socket(identifier, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1})
        # Over a Unix socket the SDK hands out a read-only file around the socket, with the response attached.
        self._socket: socket.socket = getattr(self._stream, "_sock", self._stream)
        # The SDK's timeout would cut off a large request to a container that is slow to start.
        self._socket.settimeout(None)

    def is_running(self) -> bool:
        try:
            return bool(self._client.api.inspect_container(self._id)["State"]["Running"])
        except (DockerException, OSError):
            return False

    def ask(self, request: bytes) -> Iterator[bytes]:
        """The lines of its standard output, until it ends."""
        # If it has ended already, what it wrote says why.
        with suppress(OSError):
            self._socket.sendall(request)
        pending = bytearray()
        with suppress(ConnectionError):
            for stream, chunk in frames_iter(self._socket, tty=False):  # type: ignore[no-untyped-call]
                if stream != STDOUT:
                    self.errors.add(chunk)
                    continue
                pending += chunk
                if b"\n" in chunk:
                    *lines, pending = pending.split(b"\n")
                    yield from map(bytes, lines)

    def hang_up(self) -> None:
        """From any thread: `ask` ends, and so does the container."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def remove(self) -> None:
        self.hang_up()
        self._stream._response.close()
        self._socket.close()
        _remove(self._client, self._id)


class DockerEngine:
    def __init__(self, image: str, device: Device) -> None:
        self._image = image
        self._device = device
        with _as_sandbox_error():
            self._client = docker.from_env()

    def close(self) -> None:
        self._client.close()

    def start(self) -> Container:
        with _as_sandbox_error():
            identifier = str(self._client.containers.create(self._image, **self._options()).id)
            try:
                container = Container(self._client, identifier)
                self._client.api.start(identifier)
            except BaseException:
                _remove(self._client, identifier)
                raise
            return container

    def _options(self) -> dict[str, Any]:
        gpu = self._device.uuid
        memory = int(machine_memory_bytes() * _SHARE_OF_MEMORY)
        return {
            "entrypoint": ["python", "-m", "kerneljudge.judge.backends.container.service"],
            "command": [__version__, msgspec.json.encode(self._device).decode()],
            "environment": {
                "KERNELJUDGE_CACHE": _CACHE,
                "KERNELJUDGE_OWN_CONTAINER": "true",
                "NVIDIA_VISIBLE_DEVICES": gpu or "void",
            },
            # The SDK would add the proxies of ~/.docker/config.json, with their passwords.
            "use_config_proxy": False,
            "labels": {"kerneljudge": "job"},
            # Together these make the container end, and go, when the worker's connection does.
            "stdin_open": True,
            "detach": False,
            "auto_remove": True,
            "init": True,
            # Results hold what hidden cases printed.
            "log_config": LogConfig(type="none"),
            "network_mode": "none",
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "read_only": True,
            # Built libraries are loaded from here, and Docker's default is noexec.
            "tmpfs": {"/tmp": f"exec,mode=1777,size={_SCRATCH_BYTES}"},
            "mounts": [Mount(_CACHE, CACHE_VOLUME)],
            "mem_limit": memory,
            "memswap_limit": memory,
            "pids_limit": _MOST_THREADS,
            "cpuset_cpus": ",".join(map(str, sorted(os.sched_getaffinity(0)))),
            "device_requests": [DeviceRequest(device_ids=[gpu], capabilities=[["gpu"]])] if gpu else [],
        }


def _remove(client: docker.DockerClient, identifier: str) -> None:
    with _as_sandbox_error():
        try:
            client.api.remove_container(identifier, force=True)
        except APIError as error:
            if error.status_code not in _GONE_OR_GOING:
                raise


@contextmanager
def _as_sandbox_error() -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        raise SandboxError(f"Docker failed: {error}") from error
