"""Python with PyTorch, and the packages that compile kernels from it and need nothing more of the judge."""

from kerneljudge.judge.languages import Language

# A kernel that is stored inside its graph remembers its path, and the next sandbox has another folder.
UNBUNDLED = {"TORCHINDUCTOR_BUNDLE_TRITON_INTO_FX_GRAPH_CACHE": "0"}

LANGUAGES = (
    Language(name="PyTorch", main_suffix=".py", distributions=("torch",)),
    # Its compiler asks the GPU about itself at every step, so a builder cannot run it.
    Language(
        name="torch.compile",
        sign=rb"\b(torch|self|model)\.compile\b|\b_dynamo\b|from torch import compile\b",
        caches=("torchinductor_sandbox",),
        environment={
            "TORCHINDUCTOR_CACHE_DIR": "{scratch}/torchinductor_sandbox",
            # Triton's launcher then lies there too, and is not taken for the submission's own code.
            "TRITON_CACHE_DIR": "{scratch}/torchinductor_sandbox/triton",
            **UNBUNDLED,
        },
        preloads=("triton", "dynamo"),
    ),
    Language(
        name="CuPy",
        package="cupy",
        needs_gpu=True,
        distributions=("cupy-cuda13x", "cupy-cuda12x", "cupy"),
        launches_unseen=True,
        caches=(".cupy/kernel_cache",),
    ),
    Language(name="Numba", package="numba", distributions=("numba",), launches_unseen=True),
    Language(name="PyCUDA", package="pycuda", needs_gpu=True, distributions=("pycuda",), launches_unseen=True),
    Language(name="Warp", package="warp", distributions=("warp-lang",), launches_unseen=True),
)
