"""What the controller and a supervisor say to each other."""

import socket
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from kerneljudge.judge.sandbox.capacity import Capacity, capacity
from kerneljudge.judge.sandbox.layers import Layers
from kerneljudge.judge.sandbox.model import Limits
from kerneljudge.judge.sandbox.scratch import Folders
from kerneljudge.judge.sandbox.view import View

Message = TypeVar("Message")

_LENGTH = struct.Struct("I")
_MOST_DESCRIPTORS = 253


@dataclass(frozen=True, kw_only=True)
class SandboxPlan:
    """Comes with the descriptors: first the output pipe, then the entry's own."""

    # A program to run, where there is no entry.
    argv: tuple[str, ...]
    limits: Limits
    layers: Layers
    view: View
    folders: Folders
    environment: dict[str, str]
    syscall_filter: bytes
    gpu: bool
    debugger: bool
    capacity: Capacity = field(default_factory=capacity)


@dataclass(frozen=True, kw_only=True)
class Started:
    supervisor: int = 0
    main: int = 0
    init: int | None = None
    error: str | None = None


def send(channel: socket.socket, message: object, descriptors: Sequence[int] = ()) -> None:
    body = msgspec.msgpack.encode(message)
    socket.send_fds(channel, [_LENGTH.pack(len(body))], descriptors)
    channel.sendall(body)


def receive(channel: socket.socket, kind: type[Message]) -> tuple[Message, list[int]]:
    header, descriptors, _, _ = socket.recv_fds(channel, _LENGTH.size, _MOST_DESCRIPTORS)
    if not header:
        raise ConnectionResetError("The other side has gone.")
    (length,) = _LENGTH.unpack(header)
    body = b""
    while len(body) < length:
        if not (chunk := channel.recv(length - len(body))):
            raise ConnectionResetError("The other side has gone.")
        body += chunk
    return msgspec.msgpack.decode(body, type=kind), descriptors
