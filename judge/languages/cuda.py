"""CUDA C++, in a file of its own or through `load_inline`."""

from kerneljudge.judge.files import suffix
from kerneljudge.judge.languages import Language

LANGUAGES = (
    Language(
        name="CUDA",
        main_suffix=".cu",
        compiled_suffixes=(".cu",),
        other_suffixes=(".cuh", ".ptx"),
        sign=rb"__global__|cuda_sources|\.cuda\(|\.cu['\"]",
        needs_gpu=True,
    ),
)


def is_cuda(name: str) -> bool:
    return suffix(name) in (".cu", ".cuh")
