"""Python with PyTorch, and the packages that compile kernels from it while it runs."""

from kerneljudge.judge.languages import Language

LANGUAGES = (
    Language(name="Python", main_suffix=".py"),
    Language(name="CuPy", package="cupy", needs_gpu=True, launches_unseen=True),
    Language(name="CuTe DSL", package="cutlass", needs_gpu=True, launches_unseen=True),
    Language(name="Numba", package="numba", launches_unseen=True),
    Language(name="PyCUDA", package="pycuda", needs_gpu=True, launches_unseen=True),
    Language(name="TileLang", package="tilelang", needs_gpu=True, launches_unseen=True),
    Language(name="Warp", package="warp", launches_unseen=True),
)
