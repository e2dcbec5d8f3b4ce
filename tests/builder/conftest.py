import pytest

from kerneljudge.judge import Judge
from kerneljudge.judge.builder import Builder
from kerneljudge.judge.builder.toolchain import find_toolchain
from tests.builder.samples import PROBLEM


@pytest.fixture(scope="package")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="package")
def lasting(pytestconfig, tmp_path_factory):
    """Outlives the run, for the two builds that parse most of torch. Each notices a change to its inputs."""
    store = getattr(pytestconfig, "cache", None)
    return store.mkdir(f"builds-{find_toolchain().fingerprint[:16]}") if store else tmp_path_factory.mktemp("lasting")


@pytest.fixture(scope="package")
def cpu_judge(cache):
    with Judge("cpu", cache=cache) as judge:
        yield judge


@pytest.fixture(scope="package")
def builder(cpu_judge, cache):
    return Builder(cpu_judge.forks, cache)


@pytest.fixture(scope="package")
def check(cpu_judge):
    """Judges a submission on the cpu, untimed."""
    return lambda submission, problem=PROBLEM: cpu_judge.judge(problem, submission, mode="test")
