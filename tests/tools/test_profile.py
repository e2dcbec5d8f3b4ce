from dataclasses import replace

import pytest
from rich.console import Console

from kerneljudge.cli.report import print_result
from kerneljudge.cli.tuning import save_listings
from kerneljudge.judge import DeviceKind, Result, Submission, Verdict
from kerneljudge.judge.builder import Build, Extension
from kerneljudge.judge.platforms.cuda.profiling.listings import Binary
from kerneljudge.judge.platforms.cuda.profiling.nsight import parse_figures
from kerneljudge.judge.platforms.cuda.profiling.occupancy import Occupancy, occupancy
from kerneljudge.judge.platforms.cuda.profiling.sanitizer import explained, parse_fault
from kerneljudge.judge.platforms.cuda.profiling.tools import find_tool
from kerneljudge.judge.problem import Case
from kerneljudge.judge.profiling.messages import Multiprocessor
from kerneljudge.judge.result import KernelProfile, Metric, Profile
from kerneljudge.judge.runtime.loading.request import Kind, Request
from tests.tools.samples import AFFINE, planted_line, sample

H100 = Multiprocessor(threads=2048, blocks=32, registers=65536, shared_bytes=228 << 10, reserved_shared_bytes=1024)


def test_a_cpu_profile_tells_own_code_from_torch_and_is_of_a_public_case(cpu):
    cases = (Case(name="secret", hidden=True, sizes={"size": 1 << 20}), Case(name="open"))
    submission = sample("falls_back.py", "extension.run(x.contiguous())", "extension.run(x).abs().mul(0) + (2 * x + 1)")
    result = cpu.judge(replace(AFFINE, cases={DeviceKind.CPU: cases}), submission, mode="profile")
    assert result.verdict is Verdict.ACCEPTED, result.message
    assert result.profile.case == "open"
    launches = {kernel.name: kernel.launches for kernel in result.profile.kernels if not kernel.own}
    assert (launches["aten::abs"], launches["aten::mul"], launches["aten::add"]) == (1, 2, 2)
    assert [kernel.time_us > 0 for kernel in result.profile.kernels if kernel.own] == [True]
    assert Result.from_dict(result.to_dict()) == result


def test_a_forged_trace_costs_the_profile_and_not_the_verdict(cpu):
    source = b"""
import os
class ModelNew(Model):
    def forward(self, x):
        if torch.autograd._profiler_enabled():
            open("../.trace", "w").write('{"cases": []}')
            os._exit(0)
        return 2 * x + 1
"""
    result = cpu.judge(AFFINE, Submission("forger.py", source), mode="profile")
    assert (result.verdict, result.profile) == (Verdict.ACCEPTED, None)
    assert "There is no profile" in str(result.notes[-1])


@pytest.mark.parametrize(
    ("threads", "registers", "shared_bytes", "expected"),
    [
        (256, 32, 0, Occupancy(1.0, "warps")),
        (256, 33, 0, Occupancy(0.75, "registers")),
        (128, 255, 0, Occupancy(0.125, "registers")),
        (32, 16, 0, Occupancy(0.5, "blocks")),
        (128, 32, 57 << 10, Occupancy(3 / 16, "shared memory")),
        (768, 16, 0, Occupancy(0.75, "warps")),
    ],
)
def test_occupancy(threads, registers, shared_bytes, expected):
    assert occupancy(H100, threads, registers, shared_bytes) == expected


def test_a_kernels_name_stays_text(tmp_path):
    kernel = KernelProfile(name="../[bold]x\x1b[2J", own=True, grid=(4,), block=(32,), time_us=1, ptx="p", sass="s")
    profile = Profile(case="c", calls=1, kernels=(kernel,))
    console = Console(record=True, width=120)
    print_result(Result.of(Verdict.ACCEPTED, profile=profile), console)
    assert "../[bold]x[2J *" in console.export_text()
    save_listings(profile, tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["1-_bold_x_2J.ptx", "1-_bold_x_2J.sass"]


def test_the_sanitizers_line_is_moved_into_the_python_file():
    # As compute-sanitizer 13.0 wrote it on an H100.
    log = """========= COMPUTE-SANITIZER
========= Invalid __global__ write of size 4 bytes
=========     at _Z5storePflf+0xf0 in cuda.cu:6
=========     by thread (1,0,0) in block (0,0,0)
=========     Access to 0x7f26ac840000 is out of bounds
=========         Device Frame: _Z6affinePKfPf+0x40 in cuda.cu:11
=========\x20
========= ERROR SUMMARY: 31 errors
"""
    source = sample("strays.py").content

    def extension(cuda, kernel):
        request = Request(kind=Kind.PYTHON_MODULE, files={"cuda.cu": cuda}, sources=("cuda.cu",), with_cuda=True)
        return Extension(request=request, kernels=(kernel,))

    other = extension(b"import torch\n" * 9, "_Z5otherv")
    own = extension(b"#include <cuda.h>\n" * 3 + source.split(b'r"""')[1], "_Z6affinePKfPf")
    build = Build(files={"submission/strays.py": source}, extensions=(other, own))
    result = explained(Result.of(Verdict.RUNTIME_ERROR), parse_fault(log), build)
    assert f"line {planted_line('strays.py')} of strays.py: Invalid __global__ write of size 4 bytes" in result.message
    assert "ERROR SUMMARY" not in result.log
    assert parse_fault("========= COMPUTE-SANITIZER\n========= ERROR SUMMARY: 0 errors\n") is None


def test_a_kernels_ptx_ends_with_its_entry():
    first = ".visible .entry first(\n)\n{\n{\nmov.b32 {%h1, %h2}, %r1;\n}\nret;\n}"
    binary = Binary(None, b"", ptx=f"{first}\n.func helper()\n{{\n}}\n.visible .entry second(\n)\n{{\n}}\n")
    assert (binary.ptx("first"), binary.ptx("third")) == (first, "")


def test_nsights_figures_are_those_of_a_kernels_first_launch():
    log = """==PROF== Connected to process 3
"ID","Kernel Name","Metric Name","Metric Unit","Metric Value","Rule Name"
"0","_Z1kv","Memory Throughput","%","90.58",
"0","_Z1kv","","","","SOLBottleneck"
"0","_Z1kv","Memory Throughput","byte/s","534,372,325,249.64",
"0","_Z1kv","L2 Hit Rate","%","nan",
"1","_Z1kv","Memory Throughput","%","1",
"""
    assert parse_figures(log) == {"_Z1kv": (Metric(name="Memory Throughput", value=90.58, unit="%"),)}


@pytest.mark.gpu
def test_a_planted_spill_is_reported(gpu):
    result = gpu.judge(AFFINE, sample("spills.cu"), mode="profile")
    assert result.profile, (result.message, result.notes)
    (kernel,) = result.profile.kernels
    assert (kernel.short_name, kernel.own, kernel.launches, kernel.block) == ("crowded", True, 1, (128, 1, 1))
    assert (kernel.registers, kernel.shared_bytes) == (24, 512)
    assert kernel.spill_store_bytes > 0
    assert "spills registers" in str(result.profile.notes[0])
    assert ".entry" in kernel.ptx
    assert "STL" in kernel.sass
    if metrics := {metric.name: metric.value for metric in kernel.metrics}:
        assert metrics["Theoretical Occupancy"] == pytest.approx(100 * kernel.occupancy, abs=0.1)
    else:
        assert "Nsight Compute" in str(result.profile.notes[-1])


@pytest.mark.gpu
@pytest.mark.parametrize("submission", [sample("strays.py"), sample("in_triton.py", "STRIDE = 1", "STRIDE = 1 << 30")])
def test_the_sanitizer_names_a_planted_line(gpu, submission):
    if not find_tool("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not installed")
    result = gpu.judge(AFFINE, submission, mode="test")
    line = planted_line(submission.name)
    assert f"line {line} of {submission.name}" in result.message, result.notes
    assert (result.diagnostics[0].file, result.diagnostics[0].line) == (submission.name, line)
