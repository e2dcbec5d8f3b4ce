"""Whose a kernel is: the submission's own, torch's, or a library's."""

import re
from collections.abc import Iterable, Mapping

from kerneljudge.judge.builder import Build
from kerneljudge.judge.profiling.messages import Activity, CaseTrace, Kind

Signs = Mapping[str, str]

CPU_LIBRARIES = frozenset({"blas", "onednn"})

_PRODUCTS = r"aten::(mm|addmm|bmm|baddbmm|addbmm|mv|addmv|dot|vdot|_addmm_activation|_int_mm|_scaled_mm)_?$"
# By the undefined symbols of an extension. They resolve through torch, so a library is used without being named.
_IMPORTS: Signs = {
    "cublas": r"cublas[A-Z]|_ZN2at4cuda4blas",
    "cudnn": r"cudnn[A-Z]",
    "cufft": r"cufft[A-Z]",
    "curand": r"curand[A-Z]",
    "cusolver": r"cusolver[A-Z]",
    "cusparse": r"cusparse[A-Z]",
    "blas": r"cblas_|mkl_|MKL_|[sdcz](gemm|gemv|dot|axpy)_$|_ZN2at6native7cpublas",
    "onednn": r"dnnl_",
}
# By the operator of torch that launched a kernel which is not torch's own. Their kernels' names change with each GPU.
_GPU_OPERATORS: Signs = {
    "cublas": _PRODUCTS + r"|aten::_?(slow_conv|thnn_conv)",
    "cudnn": r"aten::\w*cudnn",
    "cufft": r"aten::_fft_",
    "cusolver": r"aten::(_?linalg_|cholesky|_cholesky|geqrf|ormqr)",
    "cusparse": r"aten::(_cslt_|_sparse_\w*mm|sparse_sampled)",
}
_CPU_OPERATORS: Signs = {"blas": _PRODUCTS + r"|aten::_?slow_conv", "onednn": r"aten::_?mkldnn_"}
# By a kernel's name, for what is launched directly or replayed from a graph.
_KERNELS: Signs = {
    "cudnn": r".*cudnn|sm\d+_xmma_(fprop|dgrad|wgrad)|.*implicit_convolve",
    "cublas": r".*cublas|nvjet_|sm\d+_xmma_gemm|(volta|turing|ampere)_\w*gemm|void cutlass::Kernel2?<cutlass_\d+_",
    "cusparse": r".*cusparse",
    "cufft": r"void (vector|regular)_fft",
    "curand": r".*\bcurandState|void gen_sequenced",
}
# Templates, by their namespace in a kernel's name. The CuTe DSL has a prefix instead.
_TEMPLATES: Signs = {"cub": r".*\bcub::", "thrust": r".*\bthrust::", "cutlass": r".*\b(cutlass|cute)::|kernel_cutlass_"}
# The same, and cuRAND's device functions, by the headers that a kernel's instructions came from.
HEADERS: Signs = {
    "cub": r".*/cub/(block|warp|agent|device)/",
    "thrust": r".*/thrust/",
    "cutlass": r"(.*/)?(cutlass|cute)/",
    "curand": r".*/curand_\w+\.h$",
}
_TORCH = re.compile(r"\b(at|at_cuda_detail|c10)::(?!Half|BFloat16|Float8|complex)|pytorch_flash|PyTorchMemEff|^cupy_")
_INDUCTOR = re.compile(r"triton_(poi|red|per|tem|for|spl|unk)_")


def is_own(activity: Activity, case: CaseTrace, build: Build) -> bool:
    if activity.kind is not Kind.KERNEL:
        return activity.kind is Kind.REST and case.own_code_ran
    if _INDUCTOR.match(activity.name):
        return False
    # With no symbol, it may have been compiled at run time, as CuPy and Numba do. Nothing else must account for it.
    return bool(activity.symbol) or not (
        activity.operator or _TORCH.search(activity.name) or named(_KERNELS, [activity.name]) or linked_libraries(build)
    )


def linked_libraries(build: Build) -> set[str]:
    return named(_IMPORTS, (symbol for extension in build.extensions for symbol in extension.imports))


def libraries_on_cpu(case: CaseTrace) -> set[str]:
    return named(_CPU_OPERATORS, case.operators)


def libraries_of(kernel: Activity) -> set[str]:
    if kernel.triton_files or _INDUCTOR.match(kernel.name):
        return {"triton"}
    if kernel.symbol:
        return named(_TEMPLATES, [kernel.name])
    if _TORCH.search(kernel.name):
        # Not its template arguments: many of torch's own kernels take a thrust::pair.
        return named(_TEMPLATES, [kernel.name.partition("<")[0]])
    # cuBLAS and cuDNN are made with CUTLASS, but to call them is not to use it.
    return (
        named(_GPU_OPERATORS, [kernel.operator]) or named(_KERNELS, [kernel.name]) or named(_TEMPLATES, [kernel.name])
    )


def named(signs: Signs, names: Iterable[str]) -> set[str]:
    return {library for name in names for library, sign in signs.items() if re.match(sign, name)}
