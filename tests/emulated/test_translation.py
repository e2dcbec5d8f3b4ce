"""The parts that need no compiler."""

import re
from pathlib import Path

import pytest

from kerneljudge.judge.platforms import emulated
from kerneljudge.judge.platforms.emulated import findings
from kerneljudge.judge.platforms.emulated.compiler.lacks import lack_behind
from kerneljudge.judge.platforms.emulated.compiler.tokens import SourceError
from kerneljudge.judge.platforms.emulated.compiler.translation import translate


def translated(source):
    return translate(f'# 1 "mine.cu"\n{source}', cuda=True).partition("\n")[2]


@pytest.mark.parametrize(
    ("before", "callee"),
    [
        ("if (a)", "kernel"),
        ("else", "::kernel"),
        ("case 1:", "space::kernel<Tile<1, 2>, (3 > 2)>"),
        ("return", "table[i].kernel"),
        ("if (a)", "(*pointer)"),
        (";", "choose<1>(n)"),
        (";", "Kernels<T>::template kernel<4>"),
    ],
)
def test_a_launch_is_set_up_before_its_whole_callee(before, callee):
    result = translated(f"{before} {callee}<<<n >> 1,\n Size<Tile<2>>::value>>>(x);")
    assert "".join(result.split()) == "".join(
        f"{before} (kerneljudge_::configure(n >> 1, Size<Tile<2>>::value), {callee}(x));".split()
    )
    assert result.count("\n") == 1


def test_strings_and_shifts_stay_as_they_are():
    source = 'auto a = "k<<<1, 1>>>(__shared__)", b = R"x(")__global__ )x"; char c = \'"\'; int d = 1\'000 << 2;'
    assert translated(source) == source


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("float f(float x) { return x; }\n__global__ void k(float* y) {\n*y = f(1); }", "mine.cu:3: .* not marked"),
        ("__global__ void k() {\n__shared__ int a = 0; }", "mine.cu:2: .* initializer"),
        ("__global__ void k() { __shared__ union { int a; }; }", "the emulator lacks"),
    ],
)
def test_what_g_plus_plus_would_take_wrongly_is_refused(source, error):
    with pytest.raises(SourceError, match=error):
        translated(source)


@pytest.mark.parametrize(
    "other", ["constexpr int f(int x) { return x; }", "int f(int x) { return x; }\n__device__ int f(float);"]
)
def test_a_function_that_the_device_may_have_is_let_through(other):
    assert "f(1)" in translated(f"{other}\n__global__ void k(int* y) {{ *y = f(1); }}")


@pytest.mark.parametrize(
    ("error", "lack"),
    [
        ("'cub' has not been declared", "CUB"),
        ("'cute' is not a namespace-name", "CUTLASS"),
        ("'getCurrentCUDABlasHandle' is not a member of 'at::cuda'", "cuBLAS"),
        ("'cluster_group' is not a member of 'cooperative_groups'", "cluster_group"),
        ("'struct cudaDeviceProp' has no member named 'pciBusID'", "pciBusID"),
        ("'__nv_fp8_e4m3' does not name a type", "__nv_fp8_e4m3"),
        ("'cudaMemcpy3D' was not declared in this scope; did you mean 'cudaMemcpy2D'?", "cudaMemcpy3D"),
        ("'__syncthread' was not declared in this scope; did you mean '__syncthreads'?", None),
        ("'__shfl_down' was not declared in this scope", None),
        ("'cuda_kernel' was not declared in this scope", None),
        ("'CUDA_CHECK' was not declared in this scope", None),
        ("'FLT_MAX' was not declared in this scope", None),
        ("solve.h: No such file or directory", None),
        ("expected ';' before 'cudaFree'", None),
    ],
)
def test_only_a_name_of_cudas_own_is_a_lack(error, lack):
    assert lack_behind("./mine.cu", error) == lack


def test_every_finding_of_the_library_has_a_role_and_a_sentence():
    library = "".join(path.read_text() for path in Path(emulated.__file__).parent.glob("library/*.cpp"))
    kinds = set(re.findall(r'\b(?:fault|doubt|refuse)\("(\w+)"', library))
    roles = {*findings.FAULTS, *findings.CAUSES, *findings.UNCERTAINTIES, *findings.HINTS}
    assert len(kinds) > 20
    assert kinds <= roles
    # As contestant code could print them, with no other field.
    read = findings.read_findings("".join(map(findings.log_line, [*roles, "unknown"])))
    assert {finding.kind for finding in read if str(finding.describe(None))} == roles
