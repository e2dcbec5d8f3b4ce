"""Landlock: only the listed files can be opened, and no process outside can be traced or signalled."""

import os
import stat
import struct
from collections.abc import Iterable
from enum import IntFlag

from kerneljudge.judge.sandbox.linux import Syscall, call
from kerneljudge.judge.sandbox.model import CannotConfineError

SCOPES_ABI = 6
_TCP_ABI = 4


class Right(IntFlag):
    EXECUTE = 1 << 0
    WRITE_FILE = 1 << 1
    READ_FILE = 1 << 2
    READ_DIR = 1 << 3
    REMOVE_DIR = 1 << 4
    REMOVE_FILE = 1 << 5
    MAKE_DIR = 1 << 7
    MAKE_REG = 1 << 8
    MAKE_SOCK = 1 << 9
    MAKE_FIFO = 1 << 10
    MAKE_SYM = 1 << 12
    REFER = 1 << 13
    TRUNCATE = 1 << 14
    IOCTL_DEV = 1 << 15

    READ = EXECUTE | READ_FILE | READ_DIR
    WRITE = READ_FILE | READ_DIR | WRITE_FILE | TRUNCATE
    DEVICE = WRITE | IOCTL_DEV
    OWN = READ | WRITE | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_REG | MAKE_FIFO | MAKE_SYM | REFER
    ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE | IOCTL_DEV


def abi() -> int:
    try:
        return call("syscall", Syscall.LANDLOCK_CREATE_RULESET, None, 0, 1)
    except OSError as error:
        raise CannotConfineError(
            f"This kernel offers no Landlock ({os.strerror(error.errno or 0)}), so code cannot be confined. "
            "It takes Linux 5.13 or later with `landlock` in its `lsm=` list; gVisor has none."
        ) from error


def restrict(version: int, rules: Iterable[tuple[Iterable[str], Right]]) -> None:
    """Confine the calling thread and all that it starts. A path that does not exist is passed over."""
    known = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    bind_and_connect = 0b11 if version >= _TCP_ABI else 0
    sockets_and_signals = 0b11 if version >= SCOPES_ABI else 0
    handled = struct.pack("QQQ", known, bind_and_connect, sockets_and_signals)
    ruleset = call("syscall", Syscall.LANDLOCK_CREATE_RULESET, handled, len(handled), 0)
    for paths, rights in rules:
        on_folders, on_files = int(rights) & known, int(rights & Right.ON_FILES) & known
        for path in paths:
            try:
                target = os.open(path, os.O_PATH)
            except (FileNotFoundError, PermissionError):
                continue
            allowed = on_folders if stat.S_ISDIR(os.fstat(target).st_mode) else on_files
            call("syscall", Syscall.LANDLOCK_ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, target), 0)
            os.close(target)
    call("syscall", Syscall.LANDLOCK_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
