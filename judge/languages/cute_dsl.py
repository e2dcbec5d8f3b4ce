"""NVIDIA's CuTe DSL. `cute.compile` neither reads nor writes its cache, so a builder cannot compile for it."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from importlib import import_module
from pathlib import Path
from typing import get_origin

from kerneljudge.judge.languages import Argument, Fault, Language, Starter, is_instance

_ERRORS = "cutlass.base_dsl.common"


def _fault(error: BaseException, _: Path) -> Fault | None:
    if not is_instance(error, _ERRORS, "DSLBaseError") or is_instance(error, _ERRORS, "DSLCudaRuntimeError"):
        return None
    facts = vars(error)
    return Fault(str(facts.get("message")), facts.get("filename"), facts.get("line"))


def _for_torch(function: Callable[..., object]) -> Callable[..., object]:
    if not getattr(function, "__globals__", {}).get("__name__", "").startswith("cutlass."):
        return function
    import torch

    cute, constexpr = import_module("cutlass.cute"), import_module("cutlass").Constexpr
    annotations = [each.annotation for each in inspect.signature(function).parameters.values()]
    # The compiled function has these built in, and does not take them.
    is_constant = [constexpr in (each, get_origin(each)) for each in annotations]
    compiled: dict[Hashable, Callable[..., object]] = {}

    def call(*values: object) -> object:
        key = tuple((each.dtype, each.shape, each.stride()) if torch.is_tensor(each) else each for each in values)
        given = [cute.runtime.from_dlpack(each.detach()) if torch.is_tensor(each) else each for each in values]
        if key not in compiled:
            compiled[key] = cute.compile(function, *given)
        return compiled[key](*(each for each, constant in zip(given, is_constant, strict=False) if not constant))

    return call


def _starter(arguments: Sequence[Argument]) -> Starter:
    names = ", ".join(each.name for each in arguments)
    typed = ", ".join(f"{each.name}: {'cute.Tensor' if each.dtype else 'cutlass.Constexpr'}" for each in arguments)
    tensors = ", ".join(each.name for each in arguments if each.dtype)
    numbers = "".join(f", {each.name}" for each in arguments if not each.dtype)
    definitions = f"""
@cute.kernel
def kernel({typed}):
    thread, _, _ = cute.arch.thread_idx()
    # Your kernel.


@cute.jit
def launch({typed}):
    kernel({names}).launch(grid=(1, 1, 1), block=(256, 1, 1))


compiled = {{}}


def solve({names}):
    tensors = [{tensors}]
    key = (*(each.shape for each in tensors){numbers},)
    [{tensors}] = [from_dlpack(each.detach()) for each in tensors]
    if key not in compiled:
        compiled[key] = cute.compile(launch, {names})
    compiled[key]({tensors})
"""
    imports = "import cutlass\nimport cutlass.cute as cute\nfrom cutlass.cute.runtime import from_dlpack"
    return Starter(file="cute_dsl_kernel.py", imports=imports, definitions=definitions, function="solve")


LANGUAGES = (
    Language(
        name="CuTe DSL",
        package="cutlass",
        needs_gpu=True,
        distributions=("nvidia-cutlass-dsl",),
        extra="cute-dsl",
        starter=_starter,
        fault=_fault,
        for_torch=_for_torch,
        launcher="libcute_dsl_runtime",
        caches=(".cute",),
        environment={"CUTE_DSL_CACHE_DIR": "{scratch}/.cute"},
    ),
)
