"""How tensors are laid out, so that they can cross as raw bytes."""

import copy
import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from kerneljudge.judge.runtime.protocol import TensorPlace

DTYPES = {str(value).removeprefix("torch."): value for value in vars(torch).values() if isinstance(value, torch.dtype)}
# That of torch's own CUDA allocator, which kernels rely on.
ALIGNMENT = 512
# The referee's copy kernel moves words of this size.
WORD = 16
# torch cannot convert it, and on a GPU the attempt ends the context.
PACKED_FLOAT4 = torch.float4_e2m1fn_x2


class NotATensorError(TypeError):
    pass


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def describe(tensor: torch.Tensor) -> str:
    return f"{dtype_name(tensor.dtype)}{list(tensor.shape)}"


def round_up(size: int, step: int = ALIGNMENT) -> int:
    return -(-size // step) * step


def packed_bytes(tensors: Sequence[torch.Tensor]) -> int:
    return sum(round_up(tensor.nbytes) for tensor in tensors)


def is_dense(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Whether the elements fill one stretch of memory, in any order of the dimensions."""
    if len(shape) != len(strides):
        return False
    step = 1
    for stride, size in sorted((stride, size) for size, stride in zip(shape, strides, strict=True) if size > 1):
        if stride != step:
            return math.prod(shape) == 0
        step *= size
    return True


def densify(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor itself if its bytes can be copied as they lie, or else a copy that can."""
    tensor = tensor.resolve_conj().resolve_neg()
    if is_dense(tensor.shape, tensor.stride()) and tensor.data_ptr() % WORD == 0:
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


def place_of(tensor: torch.Tensor, offset: int) -> TensorPlace:
    return TensorPlace(offset, dtype_name(tensor.dtype), tuple(tensor.shape), tuple(tensor.stride()))


def pack(tensors: Sequence[torch.Tensor], offset: int) -> tuple[TensorPlace, ...]:
    """Places for dense tensors, one after another."""
    places = []
    for tensor in tensors:
        places.append(place_of(tensor, offset))
        offset += round_up(tensor.nbytes)
    return tuple(places)


def place_bytes(place: TensorPlace) -> int:
    return math.prod(place.shape) * DTYPES[place.dtype].itemsize


def view(memory: torch.Tensor, place: TensorPlace) -> torch.Tensor:
    """A tensor with a storage of its own, over part of a byte tensor."""
    storage = memory.untyped_storage()[place.offset : place.offset + place_bytes(place)]
    empty = torch.empty(0, dtype=DTYPES[place.dtype], device=memory.device)
    return empty.set_(storage, 0, place.shape, place.strides)


def is_convertible_float(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and tensor.dtype is not PACKED_FLOAT4


def kept_in_range(moved: torch.Tensor, original: torch.Tensor, *, widened: bool = False) -> torch.Tensor:
    """In place. A value that leaves the range may become a bad index, and on a GPU that ends the process.

    A `widened` range ends just before the next whole numbers, since a true limit is mostly one of those.
    """
    if not original.numel() or original.element_size() == 1:
        return moved
    low, high = original.nan_to_num().aminmax()
    if widened:
        low, high = low.floor().nextafter(low), high.ceil().nextafter(high)
    moved.nan_to_num_().clamp_(low, high)
    return torch.where(original.isfinite(), moved, original, out=moved)


def elements_at(tensor: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
    """By flat position. Through their bytes, since a GPU cannot index every type."""
    rows = tensor.contiguous().as_strided((tensor.numel(), 1), (1, 1)).view(torch.uint8)
    return rows[positions].view(tensor.dtype).squeeze(1)


def output_tensors(value: object) -> list[torch.Tensor]:
    """What `forward` returned, as a flat list."""
    return list(_leaves(value))


def in_form_of(form: Any, tensors: Iterator[torch.Tensor]) -> Any:
    """The reverse of `output_tensors`: a value like `form`, with other tensors in it."""
    if isinstance(form, torch.Tensor):
        return next(tensors)
    if isinstance(form, bool | int | float | complex | np.generic | np.ndarray):
        return next(tensors).cpu().numpy() if isinstance(form, np.ndarray) else next(tensors).item()
    if isinstance(form, Mapping):
        filled = {key: in_form_of(form[key], tensors) for key in sorted(form, key=str)}
        return {key: filled[key] for key in form}
    if isinstance(form, list | tuple):
        return getattr(form, "_make", type(form))([in_form_of(item, tensors) for item in form])
    if dataclasses.is_dataclass(form):
        other = copy.copy(form)
        fields = {field.name: getattr(form, field.name) for field in dataclasses.fields(form)}
        for name, value in in_form_of(fields, tensors).items():
            object.__setattr__(other, name, value)
        return other
    return form


def odd_kind(tensor: torch.Tensor) -> str | None:
    """What a tensor is, if its bytes alone do not give its values."""
    kinds = {"nested tensor": tensor.is_nested, "quantized tensor": tensor.is_quantized, "meta tensor": tensor.is_meta}
    return next((kind for kind, is_one in kinds.items() if is_one), None)


def _leaves(value: object) -> Iterator[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        if kind := odd_kind(value):
            raise NotATensorError(kind)
        if value.dtype is PACKED_FLOAT4:
            raise NotATensorError("float4 tensor that is not viewed as uint8")
        yield value if value.layout == torch.strided else value.to_dense()
    elif isinstance(value, bool | int | float | complex | np.generic | np.ndarray):
        yield torch.as_tensor(value)
    elif isinstance(value, Mapping):
        for key in sorted(value, key=str):
            yield from _leaves(value[key])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    elif dataclasses.is_dataclass(value):
        yield from _leaves({field.name: getattr(value, field.name) for field in dataclasses.fields(value)})
    elif value is not None:
        raise NotATensorError(type(value).__name__)
