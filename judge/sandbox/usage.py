"""Measures the memory and the disk space that processes hold."""

import os
import re
import stat
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kerneljudge.judge.sandbox.linux import read_proc
from kerneljudge.judge.sandbox.scratch import PREFIX

_MOST_FILES = 20_000
_SMALLEST_FILE_BYTES = 4096
# What the kernel lets each hold, by default.
_PIPE_BYTES, _SOCKET_BYTES = 64 << 10, 256 << 10
# gVisor and old kernels do not split a process's memory by kind, nor a shared page between its processes.
_KERNEL_SPLITS = b"Pss_Anon" in read_proc("/proc/self/smaps_rollup")
_RESIDENT = (b"RssAnon", b"RssShmem", b"VmSwap", b"VmPTE") if _KERNEL_SPLITS else (b"VmRSS",)
_IN_FLIGHT = re.compile(rb"scm_fds: [1-9]")
_KILOBYTES = re.compile(rb"^(\w+):\s+(\d+) kB$", re.MULTILINE)
_MAPPING = re.compile(rb"(\w+)-(\w+) \S+ (\w+) (\w+):(\w+) (\d+) +(.*)")


class Identity(NamedTuple):
    device: int
    inode: int


Files = dict[Identity, int]


class UncountableError(Exception):
    """A folder holds too many files, or a folder or a process cannot be looked into."""


@dataclass(frozen=True, kw_only=True)
class Process:
    pid: int
    # The /proc folder of a thread that is alive. The first thread may have ended, and then shows nothing.
    folder: str
    resident_bytes: int
    page_table_bytes: int

    @classmethod
    def find(cls, pid: int, threads: Iterable[int]) -> "Process | None":
        for thread in threads:
            folder = f"/proc/{pid}/task/{thread}"
            if sizes := _sizes(f"{folder}/status"):
                resident = sum(sizes.get(name, 0) for name in _RESIDENT)
                return cls(pid=pid, folder=folder, resident_bytes=resident, page_table_bytes=sizes.get(b"VmPTE", 0))
        return None

    def open_files(self, given: Container[Identity]) -> Files:
        """What its descriptors keep alive: memfds, deleted files, and the buffers of pipes and sockets."""
        files = {}
        try:
            with suppress(FileNotFoundError, ProcessLookupError), os.scandir(f"{self.folder}/fd") as descriptors:
                for descriptor in descriptors:
                    with suppress(FileNotFoundError):
                        status = descriptor.stat()
                        if (key := identity(status)) not in given:
                            files[key] = self._held_bytes(descriptor.name, status)
        except PermissionError as error:
            raise UncountableError from error
        return {key: size for key, size in files.items() if size}

    def _held_bytes(self, descriptor: str, status: os.stat_result) -> int:
        if stat.S_ISSOCK(status.st_mode):
            # A descriptor that was sent and never received is in no process's table.
            if _IN_FLIGHT.search(read_proc(f"{self.folder}/fdinfo/{descriptor}")):
                raise UncountableError
            return _SOCKET_BYTES
        if stat.S_ISFIFO(status.st_mode):
            return _PIPE_BYTES
        return status.st_blocks * 512 if stat.S_ISREG(status.st_mode) and status.st_nlink == 0 else 0


def identity(status: os.stat_result) -> Identity:
    return Identity(status.st_dev, status.st_ino)


def is_in_memory(device: int) -> bool:
    mount = rf"^\d+ \d+ {os.major(device)}:{os.minor(device)} .* - (tmpfs|ramfs) "
    return re.search(mount.encode(), read_proc("/proc/self/mountinfo"), re.MULTILINE) is not None


def files_under(*folders: Path) -> Files:
    files: Files = {}
    pending = list(map(str, folders))
    count = 0
    try:
        while pending:
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(pending.pop()) as entries:
                for entry in entries:
                    if (count := count + 1) > _MOST_FILES:
                        raise UncountableError
                    with suppress(FileNotFoundError):
                        status = entry.stat(follow_symlinks=False)
                        files[identity(status)] = max(status.st_blocks * 512, _SMALLEST_FILE_BYTES)
                        if stat.S_ISDIR(status.st_mode):
                            pending.append(entry.path)
    except OSError as error:
        raise UncountableError from error
    return files


def unnamed_mapped_files(processes: Iterable[Process]) -> Files:
    """Shared memory, and what stays mapped after its descriptor is closed. Each counts as far as it is mapped."""
    files: Files = {}
    for process in processes:
        for line in _read_guarded(f"{process.folder}/maps").split(b"\n"):
            mapping = _MAPPING.match(line) if line.endswith(b" (deleted)") else None
            # Not a library that was upgraded while the fork server had it loaded.
            if mapping and (mapping[7].startswith((b"/memfd:", b"/dev/")) or PREFIX.encode() in mapping[7]):
                start, end, offset, major, minor = (int(number, 16) for number in mapping.groups()[:5])
                key = Identity(os.makedev(major, minor), int(mapping[6]))
                files[key] = max(files.get(key, 0), offset + end - start)
    return files


def proportional_bytes(processes: Iterable[Process]) -> int:
    """Memory that is no file's. A page that several processes share, the fork server among them, is split."""
    if not _KERNEL_SPLITS:
        return sum(process.resident_bytes for process in processes)
    total = 0
    for process in processes:
        sizes = _sizes(f"{process.folder}/smaps_rollup")
        total += sizes.get(b"Pss_Anon", 0) + sizes.get(b"SwapPss", 0) + process.page_table_bytes
    return total


def _sizes(path: str) -> dict[bytes, int]:
    return {name: int(size) << 10 for name, size in _KILOBYTES.findall(_read_guarded(path))}


def _read_guarded(path: str) -> bytes:
    """A process that hides these files hides its descriptors too, and the watchdog ends it for that."""
    try:
        return read_proc(path)
    except PermissionError:
        return b""
