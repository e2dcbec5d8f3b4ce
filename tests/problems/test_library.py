import json

import pytest

from kerneljudge.judge import Judge, Submission, Verdict
from kerneljudge.judge.problem import library, load_problem
from kerneljudge.judge.validation import check_problem

NO_LENGTHS = {"step"}
every_problem = pytest.mark.parametrize("problem", library(), ids=lambda problem: problem.slug)


def accepted_cuda_solutions(problem):
    accepted = (each.path for each in problem.solutions if each.expected is Verdict.ACCEPTED)
    return {path for path in accepted if b"__global__" in problem.files[path]}


@pytest.fixture(scope="module")
def gpu_judge(tmp_path_factory):
    with Judge("cuda", cache=tmp_path_factory.mktemp("cache")) as judge:
        yield judge


def test_the_list_has_every_problem(problem_command):
    assert {each["slug"] for each in json.loads(problem_command("list", "--json").stdout)} >= {
        *("vector-add", "groupnorm", "layernorm", "rmsnorm", "softmax", "reduce-sum", "prefix-sum", "histogram"),
        *("matmul-relu", "matmul-tf32", "matmul-bf16", "matmul-int8", "matmul-sparse", "conv2d"),
        *("flash-decoding", "feature-gather"),
        *("fused-adam", "rope-kv-cache", "residual-rmsnorm", "layernorm-backward", "top-k"),
    }
    assert "flash-decoding" in problem_command("list").stdout


@every_problem
def test_a_problem_is_complete(problem):
    assert problem.statements.keys() == problem.titles.keys() == {"en", "zh"}
    assert problem.difficulty and problem.tags
    assert bool(problem.entry) != problem.calls.backward
    assert accepted_cuda_solutions(problem)
    for cases in problem.cases.values():
        assert {case.hidden for case in cases} == {case.timed for case in cases} == {True, False}
        assert all(case.bytes for case in cases)


@every_problem
def test_a_tile_that_leaves_a_tail_in_a_hidden_case_leaves_one_in_a_public_case(problem):
    def tails(cases):
        sizes = {(name, size) for case in cases for name, size in case.sizes.items() if name not in NO_LENGTHS}
        return {(name, tile) for name, size in sizes for tile in (2, 4, 8, 16, 32) if size > 32 and size % tile}

    for cases in problem.cases.values():
        (awkward,) = (case for case in cases if case.name == "awkward" and not case.hidden and not case.timed)
        assert tails([awkward])
        assert tails([awkward]) >= tails(case for case in cases if case.hidden)


def test_the_commonest_tail_bug_fails_in_test_and_is_shown_where(cpu_judge):
    source = b"""
import torch
class ModelNew(torch.nn.Module):
    def forward(self, x):
        threads = min(x.shape[1], 256)
        covered = x.shape[1] // threads * threads
        y = torch.empty_like(x)
        y[:, :covered] = x[:, :covered].softmax(1)
        return y
"""
    result = cpu_judge.judge(load_problem("softmax"), Submission("tail.py", source), mode="test")

    verdicts = {case.name: case.verdict for case in result.cases}
    assert verdicts == {"main": Verdict.ACCEPTED, "one-column": Verdict.ACCEPTED, "awkward": Verdict.WRONG_ANSWER}
    assert "float32[37, 1543]" in result.message, result.message


@pytest.mark.spread
@every_problem
def test_a_problem_is_sound_on_cpu(cpu_judge, problem):
    report = check_problem(cpu_judge, problem)
    assert report.sound, (report.refusals, report.log)


@pytest.mark.gpu
@every_problem
def test_a_problem_is_sound_on_the_gpu_with_its_cuda_solution_accepted(gpu_judge, problem):
    report = check_problem(gpu_judge, problem)
    assert report.sound, (report.refusals, report.log)
    assert accepted_cuda_solutions(problem) <= {each.path for each in report.solutions}


@pytest.mark.gpu
def test_torch_compile_gives_a_second_baseline(gpu_judge):
    report = check_problem(gpu_judge, load_problem("rmsnorm"), torch_compile=True)
    assert report.compiled_reference_us.keys() == {"main"}, report.warnings
