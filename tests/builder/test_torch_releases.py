"""What must hold for every release of torch. scripts/test-torch runs these against another."""

import subprocess
import sys
from dataclasses import replace

import pytest

from kerneljudge.judge.builder import Build, Headers
from kerneljudge.judge.builder.product import REBUILD_FOR, Variant
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.builder.torch_headers import thin
from kerneljudge.judge.builder.torch_headers.declarations import with_torchs_declarations
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.runtime.loading.manifest import library_file
from kerneljudge.judge.submission import Submission
from tests import needs
from tests.builder.samples import H100, MODEL, NAMES, PROBLEM, inline_cpp, python

TOOLS = find_toolchain()
INCLUDE = TOOLS.torch_includes[0]
LOAD = "import ctypes, os, sys, torch; ctypes.CDLL(sys.argv[1], os.RTLD_NOW)"


def assert_loads(build, folder):
    (folder / "library.so").write_bytes(build.files[library_file(build.extensions[0].request.digest)])
    loading = subprocess.run([sys.executable, "-c", LOAD, folder / "library.so"], capture_output=True, text=True)
    assert loading.returncode == 0, loading.stderr


def test_the_installed_torch_declares_all_that_the_thin_header_takes_from_it():
    assert thin.layouts_match(INCLUDE)
    assert "#error" not in "".join(thin.own_headers(INCLUDE).values())


def test_every_cuda_name_of_the_thin_header_links(builder, tmp_path):
    if not (TOOLS.torch / "lib/libtorch_cuda.so").exists():
        pytest.skip("this torch is a CPU build; scripts/test-torch installs one for CUDA")
    if not TOOLS.cuda:
        needs.lacks("nvcc")
    build = builder.build(PROBLEM, Submission.read(NAMES), H100)
    assert not build.failure, build.log
    assert (build.extensions[0].headers, bool(build.extensions[0].kernels)) == (Headers.THIN, True)
    assert_loads(build, tmp_path)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("handle", "Handle handle(bool setup = true, Options options = {});"),
        ("CHECK", "#define CHECK(x) handle(x)"),
        ("gone", "#error this torch has no gone in a.h"),
    ],
)
def test_a_declaration_is_the_installed_torchs_own(tmp_path, name, expected):
    (tmp_path / "a.h").write_text(
        "// Handle handle();\nTORCH_API Handle handle(\n    bool setup = true, Options options = {});\n"
        "inline Handle other() { return handle(); }\n#define CHECK(x) \\\n  handle(x)\n"
    )
    declared = with_torchs_declarations(tmp_path, f"#pragma from_torch a.h {name}")
    assert "".join(declared.split()) == "".join(expected.split())


def test_a_symbol_that_torch_lacks_leads_to_the_real_headers(builder, monkeypatch, tmp_path):
    source = '#include <c10/util/Exception.h>\nvoid check(int a) { TORCH_CHECK(a, "zero"); }'
    submission = python(f"load_inline('a', {source!r}, no_implicit_headers=True)", MODEL)
    assert builder.build(PROBLEM, submission, cpu_device()).extensions[0].headers is Headers.THIN

    outdated = {name: text.replace("torchCheckFail", "formerName") for name, text in thin.own_headers(INCLUDE).items()}
    monkeypatch.setattr(thin, "own_headers", lambda _: outdated)
    build = builder.build(PROBLEM, submission, cpu_device())
    assert build.extensions[0].headers is Headers.LEAN
    assert_loads(build, tmp_path)


def test_a_build_for_another_torch_is_made_again_and_then_blamed_on_the_judge(cpu_judge):
    build = cpu_judge.build(PROBLEM, inline_cpp())
    assert Build.from_bytes(build.to_bytes()).rebuild_request() is None
    other = replace(build, abi="torch 2.1.0")
    (request,) = {
        each.rebuild_request() for each in (other, replace(build, abi=None), Build(variants=(Variant({}, other),)))
    }
    assert cpu_judge.build(PROBLEM, inline_cpp(), requests=[request] * 3).files == build.files

    elsewhere = REBUILD_FOR + "torch 2.1.0"
    assert not cpu_judge.build(PROBLEM, inline_cpp(), requests=[elsewhere]).failure
    failure = cpu_judge.build(PROBLEM, inline_cpp(), requests=[elsewhere] * 3).failure
    assert failure.verdict == "judge_error"
    assert f"builds with {TOOLS.abi}, and runs with torch 2.1.0" in failure.message
