"""Locks for `multiprocessing` in a sandbox that has no /dev/shm, because the only one is the machine's."""

import ctypes
import mmap
from importlib import import_module
from typing import Any

from kerneljudge.judge.sandbox.linux import call

_multiprocessing: Any = import_module("_multiprocessing")


class _AnonymousSemaphore(_multiprocessing.SemLock):  # type: ignore[misc]
    """Lies in memory that forked children share. The `spawn` start method needs a name, and does not work."""

    def __new__(cls, kind: int, value: int, most: int, _name: str, _unlink: bool) -> Any:
        memory = mmap.mmap(-1, mmap.PAGESIZE)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        call("sem_init", address, 1, value)
        semaphore = cls._rebuild(address, kind, most, None)
        semaphore.memory = memory
        return semaphore


def keep_out_of_dev_shm() -> None:
    _multiprocessing.SemLock = _AnonymousSemaphore
