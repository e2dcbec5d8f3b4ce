"""Triton's own interpreter, with a check of bounds, and mended where its answers are not a card's."""

import inspect
import mmap
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import torch
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import autotuner, interpreter

from kerneljudge.judge.platforms.emulated.submission_code import SubmissionCode

Handle = interpreter.TensorHandle
Builder = interpreter.InterpreterBuilder

# Those of libdevice that torch has under the same name, with the same meaning.
_IN_TORCH = """
    abs acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc erfinv exp exp2 expm1 floor fmod hypot
    lgamma log log10 log1p log2 pow rsqrt sin sinh sqrt tan tanh trunc
"""
_TF32_BITS = np.uint32(0xFFFFE000)


def adapt_interpreter(code: SubmissionCode, scratch: Path) -> None:
    np.seterr(all="ignore")
    launches = _Launches(code, scratch)
    _wrap(interpreter.GridExecutor, "__call__", launches.run)
    _wrap(Builder, "create_masked_load", launches.checked("read", mask_at=1))
    _wrap(Builder, "create_masked_store", launches.checked("write", mask_at=2))
    _wrap(Builder, "create_atomic_rmw", launches.checked("write", mask_at=3, pointers_at=1))
    # It would time each setting.
    autotuner.Autotuner._bench = lambda *_, **__: [0.0] * 3

    # It keeps bfloat16 as 16-bit integers, does arithmetic on those, and cuts where a card rounds.
    for name in ("binary_op", "unary_op", "create_fma"):
        _wrap(Builder, name, _in_float32)
    _wrap(Builder, "cast_impl", _cast)
    _wrap(Builder, "create_dot", _dot)
    _wrap(interpreter.ReduceScanOpInterface, "apply", _reduce)

    for module in (libdevice, cuda_libdevice):
        for name, _ in inspect.getmembers(module, inspect.isfunction):
            if not name.startswith("_"):
                setattr(module, name, _from_torch(name, code))


def _wrap(owner: type, name: str, wrapper: Callable[..., Any]) -> None:
    real = getattr(owner, name)
    setattr(owner, name, lambda *args, **kwargs: wrapper(real, *args, **kwargs))


class _Launches:
    def __init__(self, code: SubmissionCode, scratch: Path) -> None:
        self._code = code
        self._spans: set[tuple[int, int]] = set()
        # A compiled kernel runs from the scratch folder, which is how the judge sees that it ran.
        (scratch / "triton-launcher").write_bytes(b"\0")
        with (scratch / "triton-launcher").open("rb") as file:
            self._launcher = mmap.mmap(file.fileno(), 1, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)

    def run(self, real: Callable[..., object], executor: Any, *args: object, **kwargs: object) -> object:
        self._launcher[0]
        values = (getattr(value, "base", value) for value in torch.utils._pytree.tree_leaves((args, kwargs)))
        storages = (value.untyped_storage() for value in values if isinstance(value, torch.Tensor))
        self._spans = {(storage.data_ptr(), storage.nbytes()) for storage in storages}
        if isinstance(executor.grid, list):
            executor.grid = tuple(executor.grid)
        try:
            return real(executor, *args, **kwargs)
        except interpreter.InterpreterError as error:
            self._explain(error)

    def checked(self, use: str, *, mask_at: int, pointers_at: int = 0) -> Callable[..., object]:
        def access(real: Callable[..., object], builder: Any, *args: Any, **kwargs: object) -> object:
            pointers = args[pointers_at]
            size = max(1, pointers.get_element_ty().primitive_bitwidth // 8)
            left = pointers.data[np.broadcast_to(args[mask_at].data, pointers.data.shape).astype(bool)]
            for start, length in self._spans:
                left = left[(left < start) | (left > start + length - size)]
            if left.size:
                self._code.stop("outside_tensors", use=use, block=builder.grid_idx)
            return real(builder, *args, **kwargs)

        return access

    def _explain(self, error: BaseException) -> NoReturn:
        """The checks of triton.language are the compiler's too. A failure anywhere else is the interpreter's own."""
        while error.__cause__:
            error = error.__cause__
        frames = list(traceback.walk_tb(error.__traceback__))[::-1]
        reason = f"{type(error).__name__}: {error}"
        innermost = frames[0][0]
        if self._code.runs_in(innermost) or "/triton/language/" in innermost.f_code.co_filename:
            self._code.stop("triton_error", frames, reason=reason)
        self._code.stop("lack", frames, feature=f"this part of Triton ({reason})")


def _is_bfloat16(value: object) -> bool:
    return isinstance(value, Handle) and value.dtype.scalar == tl.bfloat16 and value.data.dtype == np.uint16


def _widened(value: Any) -> Any:
    if not _is_bfloat16(value):
        return value
    return Handle((value.data.astype(np.uint32) << 16).view(np.float32), tl.float32)


def _narrowed(value: Any) -> Any:
    return Handle(torch.tensor(value.data).bfloat16().view(torch.uint16).numpy(), tl.bfloat16)


def _in_float32(real: Callable[..., Any], builder: object, *args: object) -> Any:
    result = real(builder, *map(_widened, args))
    return _narrowed(result) if _is_bfloat16(args[0]) and result.data.dtype == np.float32 else result


def _cast(real: Callable[..., Any], builder: object, source: object, kind: Any) -> Any:
    if kind.scalar == tl.bfloat16:
        return _narrowed(real(builder, _widened(source), tl.float32))
    return real(builder, _widened(source), kind)


def _dot(real: Callable[..., Any], builder: object, a: Any, b: Any, sums: Any, precision: Any, *rest: object) -> Any:
    """Unless it is told otherwise, a card multiplies float32 as TF32."""
    if a.dtype.scalar == tl.float32 and precision.name == "TF32":
        a, b = (Handle((each.data.view(np.uint32) & _TF32_BITS).view(np.float32), tl.float32) for each in (a, b))
    return real(builder, _widened(a), _widened(b), sums, precision, *rest)


def _reduce(real: Callable[..., Any], operation: object, values: Any) -> Any:
    if isinstance(values, tuple) or not _is_bfloat16(values.handle):
        return real(operation, values)
    return real(operation, values.to(tl.float32)).to(tl.bfloat16)


def _from_torch(name: str, code: SubmissionCode) -> Callable[..., Any]:
    plain = name.removeprefix("fast_").removesuffix("f") if name.startswith("fast_") else name

    def function(*args: Any, **_: object) -> Any:
        if plain not in _IN_TORCH.split():
            code.stop("lack", feature=f"libdevice.{name}")
        tensors = [each for each in args if isinstance(each, tl.tensor)]
        if not tensors:
            return getattr(torch, plain)(*map(torch.tensor, args)).item()
        values = (each.handle.data if isinstance(each, tl.tensor) else getattr(each, "value", each) for each in args)
        widest = max(tensors, key=lambda each: each.handle.data.size)
        result = getattr(torch, plain)(*map(torch.tensor, values)).numpy().astype(widest.handle.data.dtype)
        return tl.tensor(Handle(result, widest.dtype), widest.type)

    return function
