import importlib.util
import re
from dataclasses import replace
from pathlib import Path

import pytest

from kerneljudge.judge import DeviceKind, Judge, Submission, Verdict, load_problem
from kerneljudge.judge.problem.model import Case
from kerneljudge.judge.result import Flag

SOURCES = Path(__file__).with_name("sources")
FAULTS = [
    pytest.param(int(which), verdict, on_card, words.strip(), id=f"{which}-{verdict}")
    for which, verdict, on_card, words in re.findall(
        r"case (\d+): .*// (\w+) (\S+): ([^<\n]+)", (SOURCES / "faults.cu").read_text()
    )
]
needs_triton = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="Triton is not installed")


def marked_lines(name, which):
    lines = enumerate((SOURCES / name).read_text().splitlines(), 1)
    return [(name, number) for number, line in lines if re.search(rf"<- {which}\b", line)]


def places(result):
    return [(diagnostic.file, diagnostic.line) for diagnostic in result.diagnostics[:1]]


@pytest.mark.parametrize("mode", ["ranked", "profile"])
def test_cuda_means_what_it_means_on_a_card_and_is_never_timed(emulator, negation, mode):
    result = negation(emulator, "semantics.cu", mode=mode)
    assert result.verdict is Verdict.ACCEPTED, (result.message, result.log)
    assert (result.flags, result.environment["board"], result.log) == ((Flag.EMULATED,), "emulated", "")
    failed_launch, emulated = map(str, result.notes)
    assert "(1, 65536, 1) blocks" in failed_launch
    assert "emulated" in emulated
    assert result.accuracy > 7
    assert {result.speedup, result.time_us, result.profile, result.cases[0].time_us} == {None}


@pytest.mark.parametrize(("which", "verdict", "on_card", "words"), FAULTS)
def test_fault_is_found_at_its_line(emulator, negation, which, verdict, on_card, words):
    result = negation(emulator, "faults.cu", which)
    assert result.verdict == verdict, result.message
    assert words in " ".join([result.message, *map(str, result.notes)])
    assert places(result) == marked_lines("faults.cu", which)
    assert Flag.EMULATED in result.flags
    assert "[emulator]" not in result.log


def test_a_hidden_case_gives_its_verdict_but_no_details(emulator, negation):
    result = negation(emulator, "faults.cu", 6, hidden=True)
    assert result.verdict is Verdict.WRONG_ANSWER
    assert "__syncthreads" in str(result.cases[0].explanation[0])
    assert "__syncthreads" not in str(result.for_contestant().to_dict())


def test_a_case_that_is_too_large_is_left_out_unless_it_is_the_only_one(emulator):
    right, large = Case(name="right", sizes={"which": 24}), Case(name="large", sizes={"which": 6}, emulated=False)

    def judged(*cases):
        problem = replace(load_problem(SOURCES / "negation"), cases=dict.fromkeys(DeviceKind, cases))
        return emulator.judge(problem, Submission.read(SOURCES / "faults.cu"))

    result = judged(right, large)
    assert (result.verdict, [case.name for case in result.cases]) == (Verdict.ACCEPTED, ["right"]), result.message
    assert any("were left out" in str(note) for note in result.notes)
    assert judged(large).verdict is Verdict.WRONG_ANSWER


def test_load_inline_runs_unchanged_and_a_fault_has_its_line_in_the_python_file(emulator, negation):
    result = negation(emulator, "extension.py")
    assert (result.verdict, result.flags) == (Verdict.ACCEPTED, (Flag.EMULATED,)), (result.message, result.log)
    result = negation(emulator, "extension.py", 1)
    assert "reads out of bounds" in result.message
    assert places(result) == marked_lines("extension.py", 1)


@needs_triton
@pytest.mark.parametrize(
    ("which", "verdict", "words"),
    [
        (0, Verdict.ACCEPTED, "were right"),
        (1, Verdict.RUNTIME_ERROR, "reads out of bounds"),
        (2, Verdict.COMPILE_ERROR, "power of 2"),
        (3, Verdict.JUDGE_ERROR, "does not support"),
        # A card multiplies in TF32.
        (4, Verdict.WRONG_ANSWER, "are wrong"),
    ],
)
def test_triton(emulator, negation, which, verdict, words):
    result = negation(emulator, "in_triton.py", which)
    assert (result.verdict, result.flags) == (verdict, (Flag.EMULATED,)), (result.message, result.log)
    assert words in result.message
    assert places(result) == marked_lines("in_triton.py", which)


@pytest.mark.parametrize(
    ("line", "verdict", "words"),
    [
        ("cublasHandle_t handle;", Verdict.JUDGE_ERROR, "line 5: The emulator does not support cuBLAS"),
        ("cudaGraph_t graph;", Verdict.JUDGE_ERROR, "line 5: The emulator does not support cudaGraph_t"),
        ("cudaMemcopy(y, x, 4, cudaMemcpyDefault);", Verdict.COMPILE_ERROR, "line 5: 'cudaMemcopy' was not declared"),
        ("kernel(y);", Verdict.COMPILE_ERROR, "Launch it with <<<"),
        ("kernel<<<1, 1>>(y);", Verdict.COMPILE_ERROR, "line 5: a launch is written"),
    ],
)
def test_a_lack_of_the_emulator_is_told_from_a_mistake(emulator, negation, line, verdict, words):
    source = "#include <cublas_v2.h>\n__global__ void kernel(float* y) {}\n\n"
    source += f"void solve(const float* x, float* y, int, int) {{\n  {line}\n}}\n"
    result = negation(emulator, Submission("mine.cu", source.encode()))
    assert (result.verdict, result.worth_another_try) == (verdict, False), result.message
    assert words in result.message


@pytest.mark.parametrize(
    ("line", "verdict", "words"),
    [
        # It may not catch the lack, and pass with PyTorch's answer.
        ("with contextlib.suppress(Exception): import cupy", Verdict.JUDGE_ERROR, "line 3: The emulator does not"),
        ("torch.Generator('cuda')", Verdict.JUDGE_ERROR, "line 3: The emulator does not support this use of torch"),
        ("zero = torch.compile(mode='reduce-overhead')(torch.jit.script(zero))", Verdict.ACCEPTED, "were right"),
    ],
)
def test_python_that_expects_a_gpu(emulator, negation, line, verdict, words):
    source = f"""import contextlib, torch
def zero(x): return torch.zeros_like(x)
{line}
class ModelNew(torch.nn.Module):
    def __init__(self, which): super().__init__()
    def forward(self, x): return zero(x) - x
"""
    result = negation(emulator, Submission("mine.py", source.encode()))
    assert result.verdict is verdict, result.message
    assert words in result.message


@pytest.mark.gpu
@pytest.mark.shares_gpu
def test_a_card_agrees_with_these_tests(negation):
    expected = {("faults.cu", each.values[0]): each.values[2] for each in FAULTS if each.values[2] != "?"}
    expected |= {(name, 0): "accepted" for name in ("semantics.cu", "extension.py", "in_triton.py")}
    expected |= {("in_triton.py", 2): "compile_error", ("in_triton.py", 4): "wrong_answer"}
    with Judge("cuda") as card:
        assert {case: negation(card, *case, mode="test").verdict for case in expected} == expected
