import pytest

from kerneljudge.judge import Judge
from kerneljudge.judge.builder import Builder
from tests.builder.samples import PROBLEM


@pytest.fixture(scope="package")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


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
