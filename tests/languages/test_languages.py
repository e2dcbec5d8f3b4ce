"""All that needs no GPU. A test that needs a language's package skips without it."""

import ast
import os
import subprocess
import sys
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import pytest

from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.conventions import starters
from kerneljudge.judge.languages import Language, installed_languages, languages_in
from kerneljudge.judge.player.failure import explain
from kerneljudge.judge.problem import load_problem, problem_from_files
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.validation import check_problem
from tests import needs
from tests.builder.samples import H100, PROBLEM, line_of
from tests.languages.examples import ADD, FILES, example, language, need


@pytest.fixture
def nothing_installed(monkeypatch):
    monkeypatch.setattr(Language, "installation", None)


@pytest.fixture
def nvcc():
    return find_toolchain().cuda or needs.lacks("nvcc")


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("import os, tilelang", ["TileLang"]),
        ("from cutlass import cute", ["CuTe DSL"]),
        ("import helion.language as hl", ["Helion"]),
        ("@torch.compile\ndef f(): ...", ["torch.compile"]),
        ("S = '# include <cute/tensor.hpp>'", ["CUTLASS"]),
        ("import tritonbench, re\nre.compile('cutlass')", []),
    ],
)
def test_languages_are_told_from_the_source(source, names):
    assert [each.name for each in languages_in({"a.py": source.encode(), "a.md": b"import triton"})] == names


def test_a_machine_lists_its_languages_with_their_versions():
    assert ("PyTorch", metadata.version("torch")) in installed_languages(gpu=True)
    assert not {name for name, _ in installed_languages(gpu=False)} & {*FILES, "CUTLASS"}


@pytest.mark.parametrize(
    ("package", "name", "remedy"),
    [
        ("tilelang", "TileLang", "kerneljudge[tilelang]"),
        ("helion", "Helion", "kerneljudge[helion]"),
        ("cutlass", "CuTe DSL", "kerneljudge[cute-dsl]"),
        ("cupy", "CuPy", "cupy-cuda13x"),
    ],
)
def test_a_missing_language_is_named_and_is_no_runtime_error(nothing_installed, package, name, remedy):
    failed = explain(ModuleNotFoundError(f"No module named {package!r}", name=package), Path("/nowhere"))
    assert failed.verdict == "compile_error"
    assert f"does not have {name}" in str(failed.explanation[0]) and remedy in str(failed.explanation[0])


def test_a_missing_language_through_the_whole_judge(cpu_judge):
    if not language("Warp").is_missing:
        pytest.skip("Warp is installed")
    result = cpu_judge.judge(PROBLEM, Submission("a.py", b"import warp\nModelNew = Model"), mode="test")
    assert (result.verdict, result.diagnostics[0].line) == ("compile_error", 1)
    assert f"does not have Warp. It has: C++, PyTorch {metadata.version('torch')}" in result.message
    other = cpu_judge.judge(PROBLEM, Submission("a.py", b"import no_such_thing\nModelNew = Model"), mode="test")
    assert other.verdict == "runtime_error"


def test_missing_cutlass_is_named(cpu_judge, nvcc, nothing_installed, monkeypatch):
    monkeypatch.setattr("kerneljudge.judge.builder.builder.find_toolchain", lambda: replace(find_toolchain()))
    starter = Submission("a.cu", starters(ADD)["cutlass_kernel.cu"].encode())
    failure = cpu_judge.build(ADD, starter, device=H100).failure
    assert failure.verdict == "compile_error"
    assert "does not have CUTLASS" in failure.message and "kerneljudge[cutlass]" in failure.message


def test_an_error_inside_cute_is_placed_at_the_line_that_caused_it(cpu_judge, nvcc):
    need("CUTLASS")
    wrong = "cute::make_layout(cute::make_shape(2, 2), cute::make_stride(1, 2, 3))(1, 1);"
    submission = Submission("a.cu", starters(ADD)["cutlass_kernel.cu"].replace("// Your kernel.", wrong).encode())
    failure = cpu_judge.build(ADD, submission, device=H100).failure
    assert failure.message.startswith(f"a.cu, line {line_of(submission, wrong)}: "), failure.log


@pytest.mark.parametrize("problem", [PROBLEM, load_problem("layernorm"), load_problem("matmul-bf16")])
def test_each_language_has_a_starter(problem):
    used = {name: languages_in({name: code.encode()}) for name, code in starters(problem).items()}
    assert {each.name for languages in used.values() for each in languages} == {*FILES, "CUDA", "CUTLASS"}
    for name, code in starters(problem).items():
        if name.endswith(".py"):
            ast.parse(code)


@pytest.mark.parametrize(("name", "kernels_in_a_case"), [("Triton", 4), ("TileLang", 1)])
def test_a_builder_compiles_for_the_public_cases_and_for_one_entrant(cpu_judge, nvcc, name, kernels_in_a_case):
    submission = example(name)
    one_public = replace(ADD, cases={kind: (cases[0], cases[-1]) for kind, cases in ADD.cases.items()})
    assert [case.hidden for case in one_public.cases["cuda"]] == [False, True]

    def build(entrant):
        said = []
        built = cpu_judge.build(one_public, replace(submission, entrant=entrant), device=H100, progress=said.append)
        assert sum(file.endswith(".cubin") for file in built.files) == kernels_in_a_case
        assert not any("autotune" in file for file in built.files)
        return any("Compiling kernels" in str(text) for text in said)

    assert [build("ada"), build("ada"), build("bob")] == [True, False, True]


TUNING = """
import pathlib, torch, triton, triton.language as tl
from kerneljudge.judge.languages.triton import compile_only
from kerneljudge.judge.runtime.loading.preloads import triton as _

as_in_a_player = triton.runtime.Autotuner.check_disk_cache
compile_only((9, 0))
triton.runtime.Autotuner.check_disk_cache = as_in_a_player
triton.runtime.driver.active.get_current_device = lambda: 0

@triton.jit
def kernel(x, KIND: tl.constexpr):
    pass

for kind, kept in ((tl.float16, 0), ((1, 2), 0), (5, 1)):
    configs = [triton.Config({"KIND": kind}, num_warps=warps) for warps in (1, 2)]
    for _ in range(2):
        triton.autotune(configs, key=[])(kernel)[(1,)](torch.empty(1))
    assert len(list(pathlib.Path.home().rglob("*.autotune.json"))) == kept
"""


def test_tuning_is_kept_unless_triton_could_not_store_it(tmp_path):
    need("Triton")
    (tmp_path / "tuning.py").write_text(TUNING)
    subprocess.run([sys.executable, tmp_path / "tuning.py"], env=os.environ | {"HOME": str(tmp_path)}, check=True)


def test_preloading_does_not_start_the_driver():
    need("Triton")
    if metadata.version("torch").endswith("+cpu"):
        pytest.skip("this build of torch has no driver to start; scripts/test-torch installs one that has")
    script = (
        "import os, torch\ntorch._C._cuda_getDeviceCount = torch._C._cuda_init = lambda: os._exit(3)\n"
        "from kerneljudge.judge.runtime.loading.preloads import dynamo, triton"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_the_problem_check_skips_a_solution_whose_language_is_missing(cpu_judge, nothing_installed):
    problem = problem_from_files(
        "scale", PROBLEM.files | {"solutions/accepted/a.py": b"import numba\nModelNew = Model"}
    )
    report = check_problem(cpu_judge, problem)
    assert not report.refusals
    assert "Skipped, as Numba is not installed: solutions/accepted/a.py." in [
        str(each.text) for each in report.warnings
    ]


def test_a_preloaded_triton_keeps_its_cache_in_the_home_that_a_sandbox_gets_later(tmp_path):
    need("Triton")
    script = (
        "import os, sys\nfrom kerneljudge.judge.runtime.loading.preloads import triton\nimport triton\n"
        "os.environ['HOME'] = sys.argv[1]\nprint(triton.knobs.cache.dir)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert printed.strip() == str(tmp_path / ".triton/cache")
