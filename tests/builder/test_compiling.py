"""Compilers: their errors, their limits, the cache and what they can reach."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from kerneljudge.judge.builder import BuildCancelled, Builder, BuildLimits, Headers
from kerneljudge.judge.builder.compiling.cache import Cache
from kerneljudge.judge.builder.messages.refusals import cannot_compile
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.runtime.loading.request import Kind, Request
from kerneljudge.judge.submission import Submission
from tests import needs
from tests.builder.samples import CPP, CUDA, H100, PROBLEM, inline_cpp, inline_cuda, line_of, python, zipped

CPU = cpu_device()
SAME = "\nclass ModelNew(Model): pass\n"
ENDLESS = "constexpr int spin() { for (;;) for (int i = 0; i < 100000; ++i); } constexpr int value = spin();"
NO_LIMITS = ["-fconstexpr-loop-limit=2147483647", "-fconstexpr-ops-limit=9000000000000000000"]


def bare(source, flags=()):
    """No torch header, so that it compiles at once."""
    return python(f"load_inline('a', {source!r}, extra_cflags={list(flags)}, no_implicit_headers=True)", SAME)


@pytest.fixture
def nvcc():
    return find_toolchain().cuda or needs.lacks("nvcc")


def test_cuda_is_built_for_the_board_without_a_gpu(builder, nvcc):
    flags = 'extra_cuda_cflags=["", "-O3 -arch=sm_70", "-gencode", "arch=compute_70,code=sm_70"]'
    build = builder.build(PROBLEM, inline_cuda(extra=flags), H100)
    (extension,) = build.extensions
    assert (extension.headers, extension.kernels) == (Headers.THIN, ("_Z5scalePKfS0_Pff",))
    assert "for 'sm_90a'" in extension.log
    assert "registers" in extension.log
    assert "cudaLaunchKernel" in " ".join(extension.imports)
    assert any(library.startswith("libcudart") for library in extension.libraries)
    assert list(map(str, build.notes)) == [
        "The judge compiles for sm_90a, so it left out -arch=sm_70 -gencode arch=compute_70,code=sm_70."
    ]


@pytest.mark.parametrize(("capability", "target"), [((7, 5), "sm_75"), ((10, 0), "sm_100a"), ((12, 0), "sm_120a")])
def test_turing_to_blackwell(builder, nvcc, capability, target):
    source = (
        b"#include <kerneljudge.h>\n__global__ void k() {}\nvoid solve(const Array*, const Array*, const Array*) {}"
    )
    build = builder.build(PROBLEM, Submission("我的 kernel (1).cu", source), replace(H100, capability=capability))
    assert f"for '{target}'" in build.extensions[0].log
    assert build.log == ""


def test_typo_in_a_kernel_is_placed_in_the_python_file_without_the_slow_headers(builder, nvcc):
    submission = inline_cuda(CUDA.replace("x[i] * weight[i]", "x[idx] * weight[i]"))
    build = builder.build(PROBLEM, submission, H100)
    line = line_of(submission, "x[idx]")
    assert build.failure.verdict == "compile_error"
    assert build.failure.message == f'solution.py, line {line}: identifier "idx" is undefined'
    assert (build.failure.diagnostics[0].file, build.failure.diagnostics[0].line) == ("solution.py", line)
    assert f"solution.py:{line}: error" in build.failure.log
    assert build.extensions[0].headers is Headers.THIN


def test_missing_semicolon_in_cpp(builder):
    submission = inline_cpp(CPP.replace("return y;", "return y"))
    build = builder.build(PROBLEM, submission, CPU)
    assert build.failure.message.startswith(f"solution.py, line {line_of(submission, 'return y')}: expected ';'")
    assert build.extensions[0].headers is Headers.THIN


def test_misuse_of_plain_types_is_told_without_the_slow_headers(builder, nvcc):
    submission = inline_cuda(CUDA.replace("y.data_ptr<float>(), shift", "y.data_ptr<float>()"))
    build = builder.build(PROBLEM, submission, H100)
    assert (
        build.failure.message == f"solution.py, line {line_of(submission, '<<<')}: too few arguments in function call"
    )
    assert build.extensions[0].headers is Headers.THIN


def test_failed_source_does_not_wait_for_a_slow_one(builder):
    loading = python(f"load('a', ['slow.cpp', 'wrong.cpp'], extra_cflags={NO_LIMITS})", SAME).content.decode()
    build = builder.build(PROBLEM, zipped({"main.py": loading, "slow.cpp": ENDLESS, "wrong.cpp": "int a = b;"}), CPU)
    assert build.failure.message == "wrong.cpp, line 1: 'b' was not declared in this scope"


def test_function_without_a_prototype(builder):
    submission = python("load_inline('a', '',\n    functions=['scale_rows'])", SAME)
    failure = builder.build(PROBLEM, submission, CPU).failure
    assert "scale_rows is to be called from Python, but cpp_sources does not declare it" in failure.message
    assert failure.diagnostics[0].line == line_of(submission, "scale_rows")


def test_judge_without_nvcc_blames_itself():
    request = Request(kind=Kind.PLAIN, files={"a.cu": b""}, sources=("a.cu",), with_cuda=True)
    refusal = cannot_compile(request, H100, replace(find_toolchain(), cuda=None))
    assert refusal.verdict == "judge_error"
    assert "no nvcc" in str(refusal.text)


def test_judge_without_python_headers_blames_itself(builder, monkeypatch, tmp_path):
    toolchain = replace(find_toolchain(), python_include=tmp_path)
    monkeypatch.setattr("kerneljudge.judge.builder.builder.find_toolchain", lambda: toolchain)
    failure = builder.build(PROBLEM, bare("#include <Python.h>"), CPU).failure
    assert failure.verdict == "judge_error"
    assert "python3-dev" in failure.message


def test_spills_are_all_that_the_log_keeps_of_ptxas(builder, nvcc):
    source = b"""// flags: -maxrregcount=24
        #include <kerneljudge.h>
        __global__ void spills(volatile float* x) {
          float kept[64];
          for (int i = 0; i < 64; ++i) kept[i] = x[i];
          for (int i = 0; i < 64; ++i) x[i] = kept[63 - i];
        }
        __global__ void fits() {}
        void solve(const Array*, const Array*, const Array*) {}"""
    name, figures = builder.build(PROBLEM, Submission("a.cu", source), H100).log.splitlines()
    assert name.endswith("_Z6spillsPVf")
    assert "bytes spill stores" in figures


@pytest.mark.parametrize(
    ("submission", "limits", "verdict", "message"),
    [
        (bare(ENDLESS, NO_LIMITS), BuildLimits(seconds=4), "compile_error", "did not end within 4 s"),
        (bare(f"#warning {'x' * 200}\n" * 2000), BuildLimits(output_bytes=1 << 16), "compile_error", "of messages"),
        (bare("char big[1 << 22] = {1};"), BuildLimits(library_bytes=1 << 20), "compile_error", "above 1 MiB"),
        (python("while True: pass", SAME), BuildLimits(import_seconds=1), "time_limit", "did not end within 1 s"),
        (python("for i in range(99): load_inline('a', f'// {i}')", SAME), BuildLimits(), "compile_error", "at most 32"),
    ],
    ids=["endless compile", "flood", "large library", "endless import", "many extensions"],
)
def test_limits(cpu_judge, cache, submission, limits, verdict, message):
    cpu_judge.build(PROBLEM, python(SAME))
    failure = Builder(cpu_judge.forks, cache, limits=limits).build(PROBLEM, submission, CPU).failure
    assert failure.verdict == verdict
    assert message in failure.message
    assert len(failure.log) <= 1 << 16


def test_cancel_stops_a_compiler_and_spares_the_next_build(builder):
    compiling = threading.Event()
    with ThreadPoolExecutor() as pool:
        endless = pool.submit(builder.build, PROBLEM, bare(ENDLESS, NO_LIMITS), CPU, progress=lambda _: compiling.set())
        assert compiling.wait(120)
        builder.cancel()
        with pytest.raises(BuildCancelled):
            endless.result(60)
    assert not builder.build(PROBLEM, bare("int next;"), CPU).failure


def test_cache_is_keyed_by_content_and_shared_by_threads(builder):
    def cached(*arguments):
        return builder.build(PROBLEM, bare(*arguments), CPU).extensions[0].cached

    variants = [("int a;",), ("int b;",), ("int a;", ["-O2"])]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda arguments: cached(*arguments), variants)) == [False] * 3
    assert [cached(*arguments) for arguments in variants] == [True] * 3


def test_cache_keeps_what_was_used_last_and_survives_damage(tmp_path):
    cache = Cache(tmp_path, max_bytes=2500)
    cache.put("old", bytes(1000))
    cache.put("unused", bytes(1000))
    os.utime(tmp_path / "old", (1, 1))
    os.utime(tmp_path / "unused", (2, 2))
    assert cache.get("old", bytes)
    cache.put("new", bytes(1000))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "old"]
    (tmp_path / "new").write_bytes(b"\xc5")
    assert cache.get("new", bytes) is None


def test_neither_the_file_nor_its_compiler_reaches_the_cache(builder, cache):
    secret = cache / "secret.h"
    secret.write_text("#error 4711")
    submission = python(
        f"""
        try:
            open("/{cache}/planted", "w")
        except OSError:
            load_inline("a", '#include "{secret}"',
                        extra_cflags=["-MD", "-MF{cache}/planted"], no_implicit_headers=True)
        """,
        SAME,
    )
    failure = builder.build(PROBLEM, submission, CPU).failure
    assert "secret.h" in failure.message
    assert "4711" not in failure.log.replace(str(cache), "")
    assert not (cache / "planted").exists()


@pytest.mark.parametrize(
    "change",
    [
        {"files": {"../a.cpp": ""}, "sources": ["../a.cpp"]},
        {"files": {"/a.cpp": ""}, "sources": ["/a.cpp"]},
        {"files": {"a.cpp": "", "a.cpp/b.h": ""}},
        {"sources": ["missing.cpp"]},
        {"sources": []},
        {"sources": ["a.cpp", "a.cpp"]},
        {"files": {"a.cu": ""}, "sources": ["a.cu"]},
        {"files": {"a.cpp": "", ".kerneljudge/include": ""}},
        {"files": {"$(a).cu": ""}, "sources": ["$(a).cu"], "with_cuda": True},
        {"cflags": ["\0"]},
        {"name": "a b"},
        {"kind": 7},
    ],
    ids=str,
)
def test_forged_request_is_refused(builder, change):
    request = json.dumps({"kind": "python_module", "files": {"a.cpp": ""}, "sources": ["a.cpp"]} | change)
    failure = builder.build(PROBLEM, python(SAME), CPU, requests=[request]).failure
    assert failure.verdict == "compile_error"
    assert "cannot build this" in failure.message
