import json

import pytest

from kerneljudge.judge import Judge, Verdict
from kerneljudge.judge.problem import library, load_problem
from kerneljudge.judge.validation import check_problem

every_problem = pytest.mark.parametrize("problem", library(), ids=lambda problem: problem.slug)


@pytest.fixture(scope="module")
def gpu_judge(tmp_path_factory):
    with Judge("cuda", cache=tmp_path_factory.mktemp("cache")) as judge:
        yield judge


def test_the_list_has_every_problem(problem_command):
    assert {each["slug"] for each in json.loads(problem_command("list", "--json").stdout)} >= {
        *("vector-add", "groupnorm", "layernorm", "rmsnorm", "softmax", "reduce-sum", "prefix-sum", "histogram"),
        *("matmul-relu", "matmul-tf32", "matmul-bf16", "matmul-int8", "matmul-sparse", "conv2d"),
        *("flash-decoding", "feature-gather"),
    }
    assert "flash-decoding" in problem_command("list").stdout


@every_problem
def test_a_problem_is_complete(problem):
    assert problem.statements.keys() == problem.titles.keys() == {"en", "zh"}
    assert problem.entry and problem.difficulty and problem.tags
    assert any(each.expected is Verdict.ACCEPTED and each.path.endswith(".cu") for each in problem.solutions)
    for cases in problem.cases.values():
        assert {case.hidden for case in cases} == {case.timed for case in cases} == {True, False}
        assert all(case.bytes for case in cases)


@every_problem
def test_a_problem_is_sound_on_cpu(cpu_judge, problem):
    report = check_problem(cpu_judge, problem)
    assert report.sound, (report.refusals, report.log)


@pytest.mark.gpu
@every_problem
def test_a_problem_is_sound_on_the_gpu_with_its_cuda_solution_accepted(gpu_judge, problem):
    report = check_problem(gpu_judge, problem)
    assert report.sound, (report.refusals, report.log)
    assert any(each.verdict is Verdict.ACCEPTED and each.path.endswith(".cu") for each in report.solutions)


@pytest.mark.gpu
def test_torch_compile_gives_a_second_baseline(gpu_judge):
    report = check_problem(gpu_judge, load_problem("rmsnorm"), torch_compile=True)
    assert report.compiled_reference_us.keys() == {"main"}, report.warnings
