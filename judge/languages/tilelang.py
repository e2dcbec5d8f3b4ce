"""TileLang. It writes CUDA, and compiles that with nvcc."""

import os
import re
import traceback
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from kerneljudge.judge.languages import Argument, Fault, Language, Starter

# It has no class of its own for errors, so they are told by the functions that they come through.
_COMPILING = re.compile(r"/tilelang/(language|engine|cache)/")
_NVCC_ERROR = re.compile(r"^\S+\(\d+\): error: (.+)", re.MULTILINE)


def _fault(error: BaseException, _: Path) -> Fault | None:
    if not any(_COMPILING.search(frame.filename) for frame in traceback.extract_tb(error.__traceback__)):
        return None
    # An error of nvcc's comes after the whole of the generated source.
    found = _NVCC_ERROR.search(str(error))
    return Fault(found[1] if found else f"{type(error).__name__}: {error}")


def _compile_only(_: tuple[int, int]) -> None:
    def outputs(kernel: Any, *arguments: Any) -> Any:
        """A stand-in, so that the file goes on to its next kernel."""
        made = [arguments[0].new_empty(tuple(map(int, kernel.params[index].shape))) for index in kernel.out_idx]
        return made[0] if len(made) == 1 else made

    # Made-up times must not reach the cache.
    os.environ["TILELANG_AUTO_TUNING_DISABLE_CACHE"] = "1"
    resolve_name("tilelang.jit.kernel:JITKernel").__call__ = outputs


def _starter(arguments: Sequence[Argument]) -> Starter:
    tensors = [each for each in arguments if each.dtype]
    target = max(tensors, key=lambda each: each.is_written).name
    constants = [f"{each.name}_size" if each.dtype else each.name for each in arguments]
    values = [f"{each.name}.numel()" if each.dtype else each.name for each in arguments]
    typed = "".join(f'        {each.name}: T.Tensor(({each.name}_size,), "{each.dtype}"),\n' for each in tensors)
    definitions = f"""
@tilelang.jit
def make_kernel({", ".join(constants)}):
    @T.prim_func
    def kernel(
{typed}    ):
        with T.Kernel(1, threads=256):
            # Your kernel.
            {target}[0] = 0

    return kernel


def solve({", ".join(each.name for each in arguments)}):
    kernel = make_kernel({", ".join(values)})
    kernel({", ".join(f"{each.name}.view(-1)" for each in tensors)})
"""
    imports = "import tilelang\nimport tilelang.language as T"
    return Starter(file="tilelang_kernel.py", imports=imports, definitions=definitions, function="solve")


LANGUAGES = (
    Language(
        name="TileLang",
        package="tilelang",
        needs_gpu=True,
        distributions=("tilelang",),
        extra="tilelang",
        starter=_starter,
        fault=_fault,
        launcher="libtvm_runtime",
        caches=(".tilelang/cache",),
        environment={"TILELANG_PRINT_ON_COMPILATION": "0", "TILELANG_AUTO_TUNING_MAX_CPU_COUNT": "4"},
        compile_only=_compile_only,
    ),
)
