"""Chooses where the deployment runs: on this machine's engine and cluster where it has them, else in a virtual machine.

KERNELJUDGE_TEST_HOST=vm       always the virtual machine
KERNELJUDGE_TEST_REGISTRY      where kubectl's current cluster pulls images from. Without it, no cluster is used.
KERNELJUDGE_TEST_STATE         the folder for the virtual machine's disks, and for each deployment's log
"""

import os
from pathlib import Path

import pytest

from tests.deploy.live.hosts import Host
from tests.deploy.live.vm.machine import VirtualMachine

pytest.register_assert_rewrite("tests.deploy.live.checks")


@pytest.fixture(scope="session")
def here():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    state = Path(os.environ.get("KERNELJUDGE_TEST_STATE") or cache / "kerneljudge-test-deployment").resolve()
    state.mkdir(parents=True, exist_ok=True)
    return Host(state, os.environ.get("KERNELJUDGE_TEST_REGISTRY"))


@pytest.fixture(scope="session")
def virtual_machine(here):
    with VirtualMachine(here.state).running() as machine:
        yield machine


def has(here, script):
    return os.environ.get("KERNELJUDGE_TEST_HOST") != "vm" and here.attempt(script)[0] == 0


@pytest.fixture(scope="module")
def engine(here, request):
    """A host on which `docker` works, and has the images."""
    host = here if has(here, "docker info && docker compose version") else request.getfixturevalue("virtual_machine")
    with host.engine():
        yield host


@pytest.fixture(scope="module")
def cluster(here, request):
    """A host on which `kubectl` and `helm` work, and what the names of its images start with."""
    usable = here.registry and has(here, "docker info && helm version && kubectl get nodes")
    host = here if usable else request.getfixturevalue("virtual_machine")
    with host.cluster() as registry:
        yield host, registry


def pytest_runtest_logreport(report):
    """At once, since the end of the run may be hours away."""
    if report.failed:
        print(f"\n{report.longreprtext}")
