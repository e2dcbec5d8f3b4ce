import threading
from dataclasses import replace

import pytest

from kerneljudge.judge import Cancelled, DeviceKind, Submission, Verdict, load_problem
from kerneljudge.judge.problem import Case
from kerneljudge.judge.profiling.messages import Activity, Kind
from kerneljudge.judge.profiling.origins import libraries_of
from tests.tools.samples import AFFINE, CASES, PRODUCT, THE_REFERENCE, sample

OWN = replace(AFFINE, own_kernel=True)
NO_OWN_KERNEL = "No kernel of its own ran"


def forbidding(*libraries, problem=PRODUCT):
    return replace(problem, forbidden_libraries=libraries)


def notes(result):
    return " ".join(map(str, result.notes))


def assert_violation(result, words):
    assert (result.verdict, result.speedup) == (Verdict.RULE_VIOLATION, None), result.message
    assert words in result.message


def test_code_that_ran_is_an_own_kernel(cpu):
    result = cpu.judge(OWN, sample("falls_back.py"), mode="test")
    assert result.verdict is Verdict.ACCEPTED, result.message
    assert NO_OWN_KERNEL not in notes(result)


def test_code_that_was_only_built_is_not(cpu):
    idle = sample("falls_back.py", "LARGEST = 1 << 16", "LARGEST = 0")
    assert_violation(cpu.judge(OWN, idle, mode="test"), "no kernel of its own")
    without_the_rule = cpu.judge(AFFINE, idle, mode="test")
    assert without_the_rule.verdict is Verdict.ACCEPTED
    assert NO_OWN_KERNEL in notes(without_the_rule)


def test_a_fallback_in_a_hidden_case_breaks_the_rule(cpu):
    cases = (Case(name="open", timed=False), Case(name="secret", hidden=True, sizes={"size": 77777}))
    result = cpu.judge(replace(OWN, cases={DeviceKind.CPU: cases}), sample("falls_back.py"))
    assert_violation(result, "in the case secret")


def test_a_library_that_torch_calls_counts(cpu):
    assert_violation(cpu.judge(forbidding("blas"), THE_REFERENCE, mode="test"), "it ran blas")


def test_source_text_does_not_count(cpu):
    source = b"""
class ModelNew(Model):
    def forward(self, a, b):
        if a is None:
            return torch.mm(a, b)  # cblas_sgemm, cublasSgemm
        return (a[:, :, None] * b).sum(1)
"""
    result = cpu.judge(forbidding("blas", "cublas"), Submission("words.py", source), mode="test")
    assert result.verdict is Verdict.ACCEPTED, result.message


def test_the_rehearsal_can_be_cancelled(cpu):
    source = b"""
import time
class ModelNew(Model):
    def forward(self, x):
        time.sleep(3000 * torch.autograd._profiler_enabled())
        return 2 * x + 1
"""

    def cancel_soon(text):
        if "rules" in str(text):
            threading.Timer(0.5, cpu.cancel).start()

    with pytest.raises(Cancelled):
        cpu.judge(OWN, Submission("sleeps.py", source), mode="test", time_limit=3600, progress=cancel_soon)


def test_a_linked_library_counts_though_it_never_ran(cpu):
    linked = 'extern "C" void cblas_sgemm() __attribute__((weak));\nvoid unused() { cblas_sgemm(); }\n'
    submission = sample("swept.cpp", "#define ROUNDS 1  // sweep: 2000, 1, 0, -1", f"{linked}#define ROUNDS 1")
    assert_violation(cpu.judge(forbidding("blas", problem=AFFINE), submission, mode="test"), "links to blas")


def test_dying_under_the_profiler_is_no_way_out(cpu):
    source = b"""
import os
class ModelNew(Model):
    def forward(self, a, b):
        return os._exit(0) if torch.autograd._profiler_enabled() else a @ b
"""
    assert_violation(cpu.judge(forbidding("blas"), Submission("shy.py", source), mode="test"), "under the profiler")


@pytest.mark.parametrize(
    ("facts", "libraries"),
    [
        ({"name": "any_name_at_all", "operator": "aten::addmm"}, {"cublas"}),
        ({"name": "void cutlass::Kernel2<cutlass_80_simt_sgemm_256x128>(Params)", "operator": "aten::mm"}, {"cublas"}),
        ({"name": "sm90_xmma_gemm_f32f32"}, {"cublas"}),
        ({"name": "sm90_xmma_gemm_f32f32", "operator": "aten::cudnn_convolution"}, {"cudnn"}),
        ({"name": "void at::native::elementwise_kernel<128, 2>(int)", "operator": "aten::addmm"}, set()),
        ({"name": "faster_than_cublas(float*)", "symbol": "_Z18faster_than_cublasPf"}, set()),
        ({"name": "void cub::CUB_3::DeviceScanKernel<int>(int)", "symbol": "_ZN3cub"}, {"cub"}),
        ({"name": "void at::native::reduce_kernel<WelfordOps<thrust::pair<float, float> > >(int)"}, set()),
        ({"name": "void at_cuda_detail::cub::DeviceScanKernel<int>(int)", "operator": "aten::cumsum"}, {"cub"}),
        ({"name": "triton_poi_fused_add_0"}, {"triton"}),
    ],
)
def test_whose_kernel_it_is(facts, libraries):
    assert libraries_of(Activity(kind=Kind.KERNEL, **facts)) == libraries


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("problem", "submission", "words"),
    [
        (OWN, THE_REFERENCE, "no kernel of its own"),
        (forbidding("cublas"), THE_REFERENCE, "it ran cublas"),
        (forbidding("cublas"), sample("with_cublas.cu"), "links to cublas"),
        (forbidding("cub"), sample("with_cub.cu"), "it ran cub,"),
        (forbidding("triton", problem=AFFINE), sample("in_triton.py"), "it ran triton"),
        (
            forbidding("cudnn", problem=load_problem(CASES.parents[1] / "cases/pairs/convolution.py")),
            THE_REFERENCE,
            "it ran cudnn",
        ),
    ],
)
def test_violations_on_a_gpu(gpu, problem, submission, words):
    assert_violation(gpu.judge(problem, submission, mode="test"), words)


@pytest.mark.gpu
@pytest.mark.parametrize(("problem", "name"), [(PRODUCT, "with_cub.cu"), (AFFINE, "in_triton.py")])
def test_own_kernels_pass_on_a_gpu(gpu, problem, name):
    strict = replace(problem, own_kernel=True, forbidden_libraries=("cublas", "cudnn", "thrust"))
    result = gpu.judge(strict, sample(name), mode="test")
    assert result.verdict is Verdict.ACCEPTED, result.message
    assert NO_OWN_KERNEL not in notes(result)
