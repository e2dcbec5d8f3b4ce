"""The library's CUDA solutions, right and wrong. `python -m bench.emulator` judges them at all the cpu sizes."""

import re
from dataclasses import replace

import pytest

from kerneljudge.judge import DeviceKind, Submission, Verdict
from kerneljudge.judge.problem import library

LACKING = re.compile(rb"\basm\b|#include <(cutlass|cute|cub)/|^(import|from) (cutlass|helion|tilelang)", re.MULTILINE)
SOLUTIONS = [
    pytest.param(problem, solution, id=f"{problem.slug}-{solution.path.removeprefix('solutions/')}")
    for problem in library()
    for solution in problem.solutions
    if solution.devices == (DeviceKind.CUDA,)
]


@pytest.mark.parametrize(("problem", "solution"), SOLUTIONS)
def test_solution_gets_its_verdict_or_is_told_what_the_emulator_lacks(emulator, problem, solution):
    source = problem.files[solution.path]
    # The other cases are larger, and take most of the time.
    awkward = tuple(case for case in problem.cases[DeviceKind.CPU] if case.name == "awkward")
    # One setting of a sweep is enough.
    submission = Submission(solution.path.rpartition("/")[2], source.replace(b"sweep:", b""))
    result = emulator.judge(replace(problem, cases={DeviceKind.CPU: awkward}), submission)
    if LACKING.search(source):
        assert result.verdict is Verdict.JUDGE_ERROR, result.message
        assert re.search(r"line \d+: The emulator does not support (inline PTX|CU|the package)", result.message)
    else:
        assert result.verdict is solution.expected, (result.message, result.log)
    assert result.speedup is result.time_us is None
