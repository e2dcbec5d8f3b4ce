"""The processes of one sandbox, as /proc shows them."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from kerneljudge.judge.sandbox.linux import read_proc

_KERNEL_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()
_MOST_KEPT_OPEN = 256
# /proc hands out a page at a time.
_PAGE_BYTES = 4000


class ProcReader:
    """Keeps small files of /proc open: reading one again costs a fraction of finding it."""

    def __init__(self) -> None:
        self._open: dict[str, int] = {}

    def read(self, path: str) -> bytes:
        with suppress(FileNotFoundError, ProcessLookupError):
            if path not in self._open and len(self._open) < _MOST_KEPT_OPEN:
                self._open[path] = os.open(path, os.O_RDONLY)
            if path in self._open and len(content := os.pread(self._open[path], _PAGE_BYTES, 0)) < _PAGE_BYTES:
                return content
        return read_proc(path)

    def forget(self) -> None:
        """Due whenever threads come or go, since an id can be used again."""
        while self._open:
            os.close(self._open.popitem()[1])


@dataclass(frozen=True, kw_only=True)
class Family:
    supervisor: int
    # Also the id of the process group.
    main: int
    init: int | None
    # Whether a process can leave the group, as an unconfined one can.
    strays: bool = False

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.main, number)
        if self.strays:
            proc = ProcReader()
            for pid in self.threads(proc):
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
            proc.forget()

    def threads(self, proc: ProcReader) -> dict[int, list[int]]:
        """The threads of each process. It can miss one only while they run."""
        if not _KERNEL_LISTS_CHILDREN:
            return {pid: _threads(pid) for pid in self._search()}
        found: dict[int, list[int]] = {}
        pending = _children(proc, self.supervisor, self.supervisor)
        while pending:
            pid = pending.pop()
            found[pid] = _threads(pid)
            pending += (child for thread in found[pid] for child in _children(proc, pid, thread) if child not in found)
        return {pid: threads for pid, threads in found.items() if pid != self.init}

    def processor_seconds(self) -> float:
        """With those of the children that have ended."""
        proc, seconds = ProcReader(), 0.0
        for pid in self.threads(proc):
            with suppress(psutil.Error):
                seconds += sum(psutil.Process(pid).cpu_times()[:4])
        proc.forget()
        return seconds

    def _search(self) -> list[int]:
        if self.strays:
            with suppress(psutil.NoSuchProcess):
                return [child.pid for child in psutil.Process(self.supervisor).children(recursive=True)]
        return [pid for pid in _numbered("/proc") if self._includes(pid)]

    def _includes(self, pid: int) -> bool:
        try:
            return os.getpgid(pid) == self.main
        except (ProcessLookupError, PermissionError):
            return False


def _threads(pid: int) -> list[int]:
    return _numbered(f"/proc/{pid}/task")


def _children(proc: ProcReader, pid: int, thread: int) -> list[int]:
    return [int(child) for child in proc.read(f"/proc/{pid}/task/{thread}/children").split()]


def _numbered(folder: str) -> list[int]:
    try:
        return [int(name) for name in os.listdir(folder) if name.isdigit()]
    except (FileNotFoundError, ProcessLookupError):
        return []
