"""Typed messages over a socket, with a size limit and a deadline, since the other end may be hostile."""

import math
import os
import select
import socket
import struct
import time
from typing import Any

import msgspec

from kerneljudge.judge.device import platform_named

LENGTH = struct.Struct("<Q")
# Longer than a short call's round on a GPU.
AWAKE_SECONDS = 0.006
# The controller, the referee and a player, and one for all else.
FEWEST_CORES_TO_STAY_AWAKE = 4


class ClosedError(Exception):
    pass


class GarbledError(Exception):
    pass


class Channel:
    def __init__(self, descriptor: int, incoming: Any, limit: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._decoder = msgspec.msgpack.Decoder(incoming)
        self._limit = limit
        self._buffer = bytearray()
        self._awake_seconds = 0.0

    def tune_for(self, device: str) -> None:
        """Waking a core takes as long as a short call, so on a GPU's time a reader stays awake for a while."""
        if platform_named(device).is_gpu and len(os.sched_getaffinity(0)) >= FEWEST_CORES_TO_STAY_AWAKE:
            self._awake_seconds = AWAKE_SECONDS

    def send(self, message: msgspec.Struct, timeout: float | None = None) -> None:
        body = msgspec.msgpack.encode(message)
        rest = memoryview(LENGTH.pack(len(body)) + body)
        deadline = _deadline(timeout)
        while rest:
            if not wait_for(self._socket.fileno(), select.POLLOUT, _left(deadline)):
                raise TimeoutError
            try:
                rest = rest[self._socket.send(rest, socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL) :]
            except ConnectionError as error:
                raise ClosedError from error

    def receive(self, timeout: float | None = None) -> Any:
        """The next message. After a TimeoutError the channel can be read again."""
        deadline = _deadline(timeout)
        self._fill(LENGTH.size, deadline)
        (length,) = LENGTH.unpack_from(self._buffer)
        if length > self._limit:
            raise GarbledError(f"a message of {length} bytes")
        self._fill(LENGTH.size + length, deadline)
        body, self._buffer = self._buffer[LENGTH.size :], bytearray()
        try:
            return self._decoder.decode(body)
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise GarbledError(str(error)) from error

    def send_descriptor(self, descriptor: int) -> None:
        socket.send_fds(self._socket, [b"."], [descriptor])

    def receive_descriptor(self) -> int:
        _, (descriptor,), _, _ = socket.recv_fds(self._socket, 1, 1)
        return descriptor

    def close(self) -> None:
        self._socket.close()

    def _fill(self, size: int, deadline: float | None) -> None:
        while len(self._buffer) < size:
            awake_until = min(time.monotonic() + self._awake_seconds, deadline or math.inf)
            while time.monotonic() < awake_until and not wait_for(self._socket.fileno(), select.POLLIN, 0):
                os.sched_yield()
            if not wait_for(self._socket.fileno(), select.POLLIN, _left(deadline)):
                raise TimeoutError
            try:
                piece = self._socket.recv(min(size - len(self._buffer), 1 << 20), socket.MSG_DONTWAIT)
            except BlockingIOError as error:
                raise GarbledError("out-of-band data") from error
            except ConnectionError as error:
                raise ClosedError from error
            if not piece:
                raise ClosedError
            self._buffer += piece


def wait_for(descriptor: int, event: int, timeout: float | None) -> bool:
    poller = select.poll()
    poller.register(descriptor, event)
    return bool(poller.poll(None if timeout is None else max(timeout, 0) * 1000))


def _deadline(timeout: float | None) -> float | None:
    return None if timeout is None else time.monotonic() + timeout


def _left(deadline: float | None) -> float | None:
    return None if deadline is None else deadline - time.monotonic()
