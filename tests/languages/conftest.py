import pytest

from kerneljudge.judge import Judge


@pytest.fixture(scope="package")
def cpu_judge(tmp_path_factory):
    with Judge("cpu", cache=tmp_path_factory.mktemp("cache")) as judge:
        yield judge
