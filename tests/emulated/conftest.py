from dataclasses import replace
from pathlib import Path

import pytest

from kerneljudge.judge import DeviceKind, Judge, Submission, load_problem
from kerneljudge.judge.problem.model import Case

SOURCES = Path(__file__).with_name("sources")


@pytest.fixture(scope="package")
def emulator():
    with Judge("emulated") as judge:
        yield judge


@pytest.fixture(scope="package")
def negation():
    """Judges a file of sources/, or a source, on the problem there."""
    problem = load_problem(SOURCES / "negation")

    def judged(judge, source, which=0, *, hidden=False, **options):
        submission = Submission.read(SOURCES / source) if isinstance(source, str) else source
        cases = dict.fromkeys(DeviceKind, (Case(sizes={"which": which}, hidden=hidden),))
        return judge.judge(replace(problem, cases=cases), submission, **options)

    return judged
