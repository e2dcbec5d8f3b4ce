from dataclasses import replace

import pytest

from kerneljudge.judge import Judge
from kerneljudge.judge.conventions import starters
from kerneljudge.judge.problem import load_problem
from kerneljudge.judge.submission import Submission
from tests.builder.samples import line_of
from tests.languages.examples import ADD, FILES, example, need

pytestmark = [pytest.mark.gpu, pytest.mark.shares_gpu, pytest.mark.spread]

STARTERS = {
    "Triton": "triton_kernel.py",
    "CuTe DSL": "cute_dsl_kernel.py",
    "TileLang": "tilelang_kernel.py",
    "Helion": "helion_kernel.py",
    "CUTLASS": "cutlass_kernel.cu",
}
SECOND_OPERAND = {"Triton": "b + i", "CuTe DSL": "b[i]", "TileLang": "b[block", "Helion": "b[tile]"}
IN_PYTORCH = "\n\nclass ModelNew(torch.nn.Module):\n    def forward(self, a, b):\n        return a + b\n"


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with Judge("cuda", cache=tmp_path_factory.mktemp("cache")) as judge:
        yield judge


@pytest.mark.parametrize("name", FILES)
def test_example_is_accepted_as_a_kernel_of_its_own(judge, name):
    result = judge.judge(replace(ADD, own_kernel=True), example(name), mode="test")
    assert result.verdict == "accepted", result.message + result.log
    assert "no_own_kernel" not in result.flags


@pytest.mark.parametrize("name", FILES)
def test_a_kernel_that_is_never_launched_is_no_evidence(judge, name):
    idle = Submission("solution.py", example(name).content + IN_PYTORCH.encode())
    result = judge.judge(ADD, idle, mode="test")
    assert (result.verdict, "no_own_kernel" in result.flags) == ("accepted", True), result.message + result.log


@pytest.mark.parametrize(("name", "library"), [("CuTe DSL", "cutlass"), ("Helion", "triton")])
def test_a_forbidden_library_is_seen_behind_its_language(judge, name, library):
    result = judge.judge(replace(ADD, forbidden_libraries=(library,)), example(name), mode="test")
    assert (result.verdict, f"it ran {library}" in result.message) == ("rule_violation", True), result.message


@pytest.mark.parametrize("name", FILES)
def test_typo_is_a_compile_error_at_its_line(judge, name):
    submission = example(name, SECOND_OPERAND[name], "mis" + SECOND_OPERAND[name])
    result = judge.judge(ADD, submission, mode="test")
    assert result.verdict == "compile_error", result.message + result.log
    assert f"{name} could not compile a kernel" in result.message and "misb" in result.message
    assert (result.diagnostics[0].file, result.diagnostics[0].line) == ("solution.py", line_of(submission, "misb"))


@pytest.mark.parametrize("name", STARTERS)
def test_starter_runs_as_it_is(judge, name):
    need(name)
    problem = load_problem("layernorm")
    result = judge.judge(problem, Submission(STARTERS[name], starters(problem)[STARTERS[name]].encode()), mode="test")
    assert result.verdict == "wrong_answer", result.message + result.log


@pytest.mark.parametrize("count", ["cute.Uint32", "cutlass.Constexpr[int]"])
def test_solve_may_be_a_function_of_the_cute_dsl(judge, count):
    kernels = example("CuTe DSL").content.partition(b"class ModelNew")[0]
    solve = f"@cute.jit\ndef solve(a: cute.Tensor, b: cute.Tensor, c: cute.Tensor, n: {count}):\n    launch(a, b, c)\n"
    result = judge.judge(replace(ADD, function="solve"), Submission("a.py", kernels + solve.encode()), mode="test")
    assert result.verdict == "accepted", result.message + result.log


def test_triton_compiles_nothing_in_the_run_and_tunes_only_once(judge):
    submission = example("Triton", "@triton.autotune", TELLING + "@triton.autotune")
    first, second = (judge.judge(ADD, submission, mode="test") for _ in range(2))
    assert (first.verdict, second.verdict) == ("accepted", "accepted"), first.log + second.log
    assert "cached: True" in first.log and "cached: False" not in first.log + second.log
    assert "Autotuning kernel" in first.log and "Autotuning kernel" not in second.log


TELLING = """
triton.knobs.compilation.listener = lambda **facts: print("cached:", facts["cache_hit"], flush=True)
triton.knobs.autotuning.print = True
"""
COMPILED = b"""
import torch
from torch._dynamo.utils import counters

add = torch.compile(lambda a, b: a + b, dynamic=False)

class ModelNew(torch.nn.Module):
    def forward(self, a, b):
        c = add(a, b)
        print("misses:", counters["inductor"]["fxgraph_cache_miss"], flush=True)
        return c
"""


def test_torch_compile_compiles_only_once_and_is_no_own_kernel(judge):
    first, second = (judge.judge(ADD, Submission("a.py", COMPILED), mode="test") for _ in range(2))
    assert (first.verdict, second.verdict) == ("accepted", "accepted"), first.log + second.log
    assert "misses: 1" in first.log and "misses: 0" in second.log and "misses: 1" not in second.log
    assert "no_own_kernel" in first.flags and "no_own_kernel" in second.flags
