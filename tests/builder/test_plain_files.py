"""Plain .cu and .cpp files, and the starter code."""

from dataclasses import replace

import pytest

from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.conventions import starters
from kerneljudge.judge.conventions.model_new.starters import starter_zip
from kerneljudge.judge.problem import library
from kerneljudge.judge.problem.entry import parse_entry
from kerneljudge.judge.submission import Submission
from tests import needs
from tests.builder.samples import DECLARED, H100, PROBLEM, zipped

LOOP = "for (int i = 0; i < n; ++i) y[i] = x[i] * weight[i] + shift;"


def filled_in(problem, name, code):
    starter = starters(problem)[name]
    return Submission(name, starter.replace("// Your code.", f"{code} //").replace("// Your kernel.", code).encode())


@pytest.mark.parametrize("name", ["solution.cpp", "inline_cpp.py"])
def test_starter_is_accepted_once_its_kernel_is_written(check, name):
    result = check(filled_in(DECLARED, name, LOOP), DECLARED)
    assert result.verdict == "accepted", result.message


def test_starter_for_a_backward_pass_is_accepted_once_both_kernels_are_written(check):
    problem = replace(DECLARED, calls=replace(DECLARED.calls, backward=True))
    source = filled_in(problem, "inline_cpp.py", LOOP).content
    source = source.replace(b"torch.zeros_like(x), torch.zeros_like(weight)", b"grad_y * weight, grad_y * x")
    result = check(Submission("a.py", source), problem)
    assert result.verdict == "accepted", result.message + result.log


def test_starters_run_as_they_are(check):
    assert check(filled_in(PROBLEM, "pytorch.py", "")).verdict == "accepted"
    assert check(filled_in(DECLARED, "solution.cpp", ""), DECLARED).verdict == "wrong_answer"


def test_problem_without_an_entry_passes_arrays(check):
    code = "const float *x = (float*)inputs[0].data, *weight = (float*)weights[0].data, shift = 0.5;"
    code += "float* y = (float*)outputs[0].data; const int n = inputs[0].shape[0];"
    result = check(filled_in(PROBLEM, "solution.cpp", code + LOOP))
    assert result.verdict == "accepted", result.message


def test_zip_of_plain_files_with_flags(check):
    signature = "(const float* __restrict__ x, const float* weight, float* y, int n, float shift)"
    files = {
        "main.cpp": f'\ufeff// flags: -DCALL=scale  // 选项\r#include "a/scale.h"\nextern "C" void solve{signature} '
        "{ CALL(x, weight, y, n, shift); }",
        "a/scale.h": f'#include "../rescale.cc"\nvoid scale{signature};',
        "test.cpp": '#include "main.cpp"\nint main() {}',
        "rescale.cc": "static int included;",
        "a/scale.cc": f'#include "scale.h"\nvoid scale{signature} {{ {LOOP} }}',
    }
    result = check(zipped(files), DECLARED)
    assert result.verdict == "accepted", result.message


@pytest.mark.parametrize(
    ("source", "verdict", "message"),
    [
        ("void other() {}", "compile_error", "needs a host function solve"),
        (
            "void solve(const float*, const float*, float*, long, float) {}",
            "compile_error",
            "void solve(const float*, const float*, float*, int, float).",
        ),
        (
            '// 注释，\nauto a = "，"；',
            "compile_error",
            "a (1).Cpp, line 2: there is a ； (U+FF1B) where the plain ; is",
        ),
        ("\n\nint a = b;", "compile_error", "a (1).Cpp, line 3: 'b' was not declared"),
        (
            "#include <stdexcept>\n"
            'void solve(const float*, const float*, float*, int, float) { throw std::logic_error("odd"); }',
            "runtime_error",
            "solve failed: odd",
        ),
    ],
)
def test_broken_plain_file(check, source, verdict, message):
    result = check(Submission("a (1).Cpp", source.encode()), DECLARED)
    assert result.verdict == verdict
    assert message in result.message


def test_entry_with_the_wrong_type_is_the_problems_fault(check):
    problem = replace(
        DECLARED, entry=(*DECLARED.entry[:2], "float* y = torch.empty_like(x).double()", *DECLARED.entry[3:])
    )
    result = check(filled_in(problem, "solution.cpp", LOOP), problem)
    assert "The problem's entry gives y a torch.float64, not float" in result.message


@pytest.mark.parametrize(
    ("declarations", "reason"),
    [
        (["float** y"], "is not like"),
        (["float* y", "__half scale"], "cannot be passed"),
        (["float* y = ("], "no Python expression"),
        (["float* y", "int y"], "one name"),
        (["const float* x"], "no output"),
    ],
)
def test_bad_entry_is_refused(declarations, reason):
    with pytest.raises(ValueError, match=reason):
        parse_entry(declarations)


def test_zip_starter_builds(builder):
    find_toolchain().cuda or needs.lacks("nvcc")
    build = builder.build(DECLARED, Submission("starter.zip", starter_zip(DECLARED)), H100)
    assert not build.failure, build.log
    assert build.extensions[0].kernels == ("_Z6kernelPKfS0_Pfif",)


def test_solve_in_a_cpp_file_may_launch_the_kernels_of_a_cu_file(builder):
    find_toolchain().cuda or needs.lacks("nvcc")
    files = {
        "host.cpp": "// flags: -DONE=1 -G\nvoid solve(const float*, const float*, float*, int, float) { (void)ONE; }"
    }
    assert "runs on the cpu board" in builder.build(DECLARED, zipped(files), H100).failure.message
    build = builder.build(DECLARED, zipped(files | {"kernels.cu": "__global__ void k(int* a) { *a = ONE; }"}), H100)
    assert build.extensions[0].kernels == ("_Z1kPi",), build.log


def test_every_library_problem_has_python_starters_that_parse():
    for problem in library():
        python = {name: source for name, source in starters(problem).items() if name.endswith(".py")}
        assert len(python) == 7
        for name, source in python.items():
            compile(source, f"{problem.slug}/{name}", "exec")
