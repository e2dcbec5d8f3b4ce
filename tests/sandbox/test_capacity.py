"""Limits in a container. The cgroups here are folders; tests/deploy/live has real ones."""

import os
from functools import partial

import psutil
import pytest

from kerneljudge.judge.sandbox import Limit, Limits, forkserver, memory, model
from kerneljudge.judge.sandbox.capacity import Capacity, read_capacity
from kerneljudge.judge.sandbox.protocol import SandboxPlan
from tests.sandbox.scripts import eventually, start

MIB, GIB = 1 << 20, 1 << 30


def capacity_of(folder, memberships, mounts, files):
    (folder / "cgroup").write_text(memberships)
    lines = (f"1 0 0:1 {root} {folder}/{at} rw shared:1 - {kind} none {options}" for root, at, kind, options in mounts)
    (folder / "mountinfo").write_text("\n".join(lines))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{content}\n")
    return read_capacity(folder)


def test_a_pod_sees_its_own_cgroup_as_the_root(tmp_path):
    files = {"fs/memory.max": GIB, "fs/cpu.max": "50000 100000", "fs/pids.max": 1024}
    found = capacity_of(tmp_path, "0::/\n", [("/", "fs", "cgroup2", "rw")], files)
    assert found == Capacity(memory_bytes=GIB, processors=1, tasks=1024, memory_cgroup=str(tmp_path / "fs"))


def test_the_tightest_cgroup_above_a_service_counts(tmp_path):
    files = {"fs/a/memory.max": GIB, "fs/a/b/memory.max": 2 * GIB, "fs/a/b/c/memory.max": "max", "fs/z/memory.max": 1}
    found = capacity_of(tmp_path, "0::/a/b/c\n", [("/", "fs", "cgroup2", "rw")], files)
    assert (found.memory_bytes, found.memory_cgroup) == (GIB, str(tmp_path / "fs/a"))


def test_the_first_version_of_cgroups(tmp_path):
    mounts = [("/docker/1", "memory", "cgroup", "rw,memory"), ("/docker/1", "cpu", "cgroup", "rw,cpu,cpuacct")]
    files = {"memory/memory.limit_in_bytes": GIB, "cpu/cpu.cfs_quota_us": 100000, "cpu/cpu.cfs_period_us": 100000}
    files["memory/memory.stat"] = "rss 1\ntotal_rss 5\ntotal_cache 90\ntotal_shmem 2"
    found = capacity_of(tmp_path, "4:memory:/docker/1\n1:cpu,cpuacct:/docker/1\n", mounts, files)
    assert (found.memory_bytes, found.processors, found.held_bytes()) == (GIB, 1, 7)


def test_without_limits_the_machine_counts(tmp_path):
    files = {"fs/memory.max": "max", "fs/cpu.max": "max 100000", "fs/pids.max": "max"}
    found = capacity_of(tmp_path, "0::/\n", [("/", "fs", "cgroup2", "rw")], files)
    assert found == Capacity(memory_bytes=psutil.virtual_memory().total, processors=os.cpu_count())


def test_no_limit_is_larger_than_the_pod(monkeypatch):
    for module in (memory, model):
        monkeypatch.setattr(module, "capacity", lambda: Capacity(memory_bytes=10 * GIB, processors=2, tasks=512))
    assert memory.player_memory_bytes(None) == memory.compiler_memory_bytes() == 5 * GIB
    assert memory.player_memory_bytes(64 * GIB) == memory.problem_memory_bytes() == 7.5 * GIB
    assert memory.player_memory_bytes(GIB) == GIB
    assert Limits().threads == 256


@pytest.fixture
def container(tmp_path, monkeypatch):
    """A cgroup of 4 GiB, which sandboxes watch that start after the first call. A call sets what it holds."""
    small = Capacity(memory_bytes=4 * GIB, processors=2, memory_cgroup=str(tmp_path))

    def holds(size, *sandboxes):
        monkeypatch.setattr(forkserver, "SandboxPlan", partial(SandboxPlan, capacity=small))
        (tmp_path / "cgroup.procs").write_text("".join(f"{each.pid}\n" for each in sandboxes))
        (tmp_path / "draft").write_text(f"anon {size}\nfile {4 * GIB - size}\n")
        (tmp_path / "draft").rename(tmp_path / "memory.stat")

    return holds


def test_only_the_largest_sandbox_is_ended_when_the_container_fills(best_forks, container):
    hold = "held = b'!' * {} * MB; print('full'); time.sleep(60)"
    # The folder's figure does not fall when a sandbox ends. So the middle one, which does not watch it, stays.
    with start(best_forks, hold.format(70)) as middle:
        container(3 * GIB)
        with start(best_forks, hold.format(20)) as small, start(best_forks, hold.format(120)) as large:
            eventually(lambda: small.output() and middle.output() and large.output())
            assert large.wait(0.3) is None
            container(4 * GIB - 100 * MIB, small, middle, large)
            ending = large.wait()
            assert small.wait(0.3) is None
    assert ending.exceeded is Limit.MEMORY
    assert 120 * MIB < ending.spared_bytes < 200 * MIB
