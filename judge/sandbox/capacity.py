"""What the judge may take of its machine. A container sees the whole node, and only its cgroup says otherwise."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

from kerneljudge.judge.sandbox.linux import read_proc

# The lines of memory.stat that the kernel cannot reclaim, in the second version of cgroups and in the first.
_HELD_V2 = (b"anon", b"shmem", b"sock", b"pagetables", b"kernel_stack", b"slab_unreclaimable")
_HELD_V1 = (b"total_rss", b"total_shmem")


@dataclass(frozen=True, kw_only=True)
class Capacity:
    memory_bytes: int
    processors: int
    # Processes and threads together. None: no limit.
    tasks: int | None = None
    # The cgroup that sets `memory_bytes`. None: the machine does.
    memory_cgroup: str | None = None

    def held_bytes(self) -> int:
        """What all processes of `memory_cgroup` hold."""
        lines = dict(map(bytes.split, read_proc(f"{self.memory_cgroup}/memory.stat").splitlines()))
        return sum(int(lines.get(name, 0)) for name in (*_HELD_V2, *_HELD_V1))


@cache
def capacity() -> Capacity:
    return read_capacity(Path("/proc/self"))


def read_capacity(process: Path) -> Capacity:
    memory: list[tuple[int, str | None]] = [(psutil.virtual_memory().total, None)]
    processors, tasks = [os.cpu_count() or 1], []
    for folder in _cgroups(process):
        memory += [(limit, str(folder)) for limit in _numbers(folder, "memory.max", "memory.limit_in_bytes")]
        tasks += _numbers(folder, "pids.max")
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                processors.append(math.ceil(quota / period))
    memory_bytes, cgroup = min(memory, key=lambda each: each[0])
    return Capacity(
        memory_bytes=memory_bytes, processors=min(processors), tasks=min(tasks, default=None), memory_cgroup=cgroup
    )


def usable_processors() -> int:
    return min(len(os.sched_getaffinity(0)), capacity().processors)


def _cgroups(process: Path) -> Iterator[Path]:
    """The folders of the process's cgroups and of those above them, as far as they are mounted."""
    memberships = [line.split(":", 2) for line in read_proc(f"{process}/cgroup").decode().splitlines()]
    for line in read_proc(f"{process}/mountinfo").decode(errors="replace").splitlines():
        root, mount_point, *_, kind, _, options = line.split(" ")[3:]
        for _, controllers, path in memberships:
            named = kind == "cgroup" and controllers.split(",")[0] in options.split(",")
            if (named if controllers else kind == "cgroup2") and PurePosixPath(path).is_relative_to(root):
                below = PurePosixPath(path).relative_to(root)
                yield from (Path(mount_point, each) for each in (below, *below.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """A file says "max" or -1 where there is no limit."""
    files = (folder / name for name in names if os.access(folder / name, os.R_OK))
    return [int(word) for file in files for word in file.read_text().split() if word.isdigit()]
