"""How the tests are spread over processes, and which of them may use a GPU together."""

import fcntl
import functools
import gc
import os
import signal
import sys
import weakref
from pathlib import Path

import pytest
from hypothesis import settings

from kerneljudge.judge import Judge
from kerneljudge.judge.platforms.cuda.devices import gpu_devices

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
gc.set_threshold(10_000)
# The commands speak the language of whoever runs the tests.
os.environ["LANGUAGE"] = "en"
# A script's background job ignores Ctrl-C. The programs that the tests stop with it would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Folders that compile or start servers go first, so that no process ends the run with one of them alone.
SLOW_FIRST = ("builder", "problems", "tools", "worker", "sandbox", "web", "deploy", "api", "contest")
GPU_JUDGES = weakref.WeakSet()


def noting_gpu_judges(initialize):
    @functools.wraps(initialize)
    def noting(judge, *arguments, **options):
        initialize(judge, *arguments, **options)
        if judge.device.platform.is_gpu:
            GPU_JUDGES.add(judge)

    return noting


def pytest_configure(config):
    if has_gpu():
        Judge.__init__ = noting_gpu_judges(Judge.__init__)
    config.addinivalue_line("markers", "shares_gpu: a GPU test whose result holds while other tests use the card")
    config.addinivalue_line("markers", "spread: any process may take this test, apart from the rest of its file")


@functools.cache
def has_gpu():
    return bool(gpu_devices())


def needs_the_machine_alone(item):
    return bool(has_gpu() and item.get_closest_marker("gpu") and not item.get_closest_marker("shares_gpu"))


def place_in_the_order(item):
    folder = item.path.parent.name
    return bool(item.get_closest_marker("spread")), (*SLOW_FIRST, folder).index(folder), item.path


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("gpu") and not has_gpu():
            item.add_marker(pytest.mark.skip(reason="no NVIDIA GPU on this machine"))
        if needs_the_machine_alone(item):
            item.add_marker(pytest.mark.xdist_group("alone"))
        elif not item.get_closest_marker("spread"):
            # A file's tests share their fixtures.
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))
    yield
    # Single tests come last, and fill the time that is left.
    items.sort(key=place_in_the_order)


def pytest_collection_finish():
    """Or each full garbage collection would go through torch and every test module again."""
    gc.freeze()


def holds_a_context():
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.is_initialized() and torch._C._cuda_hasPrimaryContext(0))


@pytest.fixture(autouse=True)
def leaves_no_context(request):
    """It would last as long as this process, and fail each later test that wants the card empty."""
    before = holds_a_context()
    yield
    if holds_a_context() and not before and any(map(needs_the_machine_alone, request.session.items)):
        pytest.fail("This test opened a CUDA context in pytest's process. Give it a process of its own.")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """A test that times a GPU waits until no other test runs. The wait comes before its timeout starts."""
    if not has_gpu():
        return (yield)
    with Path(__file__).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if needs_the_machine_alone(item) else fcntl.LOCK_SH)
        try:
            return (yield)
        finally:
            # Their resting referees would look like another program to a test that wants the card empty.
            if not (nextitem and nextitem.path == item.path and all(map(needs_the_machine_alone, (item, nextitem)))):
                for judge in GPU_JUDGES:
                    judge.rest()
