import functools
from contextlib import ExitStack

import pytest

from kerneljudge.judge import Judge


@pytest.fixture(scope="session")
def judge_on(tmp_path_factory):
    """One warm judge for each device, started when a test first asks for it."""
    with ExitStack() as stack:
        yield functools.cache(lambda device: stack.enter_context(Judge(device, cache=tmp_path_factory.mktemp("cache"))))


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def judge(request, judge_on):
    return judge_on(request.param)
