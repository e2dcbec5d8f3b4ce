"""Tells a part of CUDA that the emulator lacks from a mistake in the source."""

import re
from difflib import ndiff

# The start of an error's text. The target takes it for its own failure.
LACKS = "the emulator lacks "

# Many files include these and use nothing from them.
LACKING_HEADERS = re.compile(
    r"(cub|thrust|cutlass|cute|cuda|nv|nvtx3|cooperative_groups|crt)/.*"
    r"|(cu(blas|dnn|fft|rand|solver|sparse|tensor|Complex)|nccl|nvrtc|nvToolsExt|cuda[_A-Z]|sm_\d\d_|texture_)\w*\.h(pp)?"
    r"|ATen/cuda/(CUDABlas|CUDAEvent|CUDAGraph|CUDAGeneratorImpl|CUDAApplyUtils|CUDAGraphsUtils|cub)\.(h|cuh)"
    r"|ATen/(cudnn|native/cuda)/.*|c10/cuda/CUDACachingAllocator\.h"
)
_LIBRARIES = {
    "cuBLAS": r"cublas\w*|CUBLAS\w*|\w*CUDABlas\w*|blas",
    "cuDNN": r"cudnn\w*|CUDNN\w*",
    "cuFFT": r"cufft\w*",
    "cuRAND": r"curand\w*",
    "cuSOLVER": r"cusolver\w*",
    "cuSPARSE": r"cusparse\w*",
    "CUB": r"cub",
    "Thrust": r"thrust",
    "CUTLASS": r"cutlass|cute|CUT(LASS|E)_\w+",
    "libcu++": r"cuda(::\w+)*",
}
_CUDA_NAME = re.compile(
    r"__\w+|cu(da)?[A-Z]\w+|CU(DART)?_\w+|CUDA_[RC]_\w+|CU[a-z]\w+"
    r"|(tex|surf)\dD\w*|(make_)?\w+4_(16|32)a|clock64|h2?(tanh_approx)"
    r"|(erfc?inv|erfcx|normcdfinv|r?norm(\dd)?|rhypot|cyl_bessel_i\d)f?|ullm(in|ax)"
    r"|(\w+ )?(cooperative_groups|nvcuda|at::cuda|c10::cuda|cudaDeviceProp)\b.*"
)
# Cards have not had these since Volta.
_GONE = re.compile(r"__(shfl(_up|_down|_xor)?|ballot|any|all)")
_UNKNOWN = re.compile(
    r"not declared|not been declared|does not name|not a member|no member named|not a namespace|no arguments to"
)
_SHORTEST_TYPO = 10


def lack_behind(file: str, error: str) -> str | None:
    """What is lacking, if that is the cause of g++'s first error."""
    if re.search(r"/(ATen|c10)/cuda/", file):
        return f"torch's header {file.rpartition('/include/')[2]}"
    if missing := re.match(r"(\S+): No such file", error):
        return missing[1] if LACKING_HEADERS.fullmatch(missing[1]) else None
    if not _UNKNOWN.search(error):
        return None
    complaint, _, suggestion = error.partition("; did you mean ")
    names = re.findall(r"'([^']+)'", complaint)
    for library, pattern in _LIBRARIES.items():
        if any(re.fullmatch(pattern, name) for name in names):
            return library
    if not names or _GONE.fullmatch(names[0]) or _is_typo(names[0], suggestion.strip("'?")):
        return None
    unknown = names[-1] if "no member named" in complaint else names[0]
    return unknown if any(map(_CUDA_NAME.fullmatch, names)) else None


def _is_typo(name: str, known: str) -> bool:
    """One letter more or less. CUDA has names of its own that differ in a digit, or in how they round."""
    if len(name) < _SHORTEST_TYPO or len(known) < _SHORTEST_TYPO or re.search(r"_r[nzdu]$", name):
        return False
    changes = [change[2] for change in ndiff(name.lower(), known.lower()) if change[0] != " "]
    return len(changes) <= 2 and not any(map(str.isdigit, changes))
