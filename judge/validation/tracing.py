"""What a reference computes, in forms that can be compared with another's. It runs in the inspector."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from kerneljudge.judge.referee.checking.dispatch import OperatorMode, operator_name
from kerneljudge.judge.referee.checking.oracle import Oracle
from kerneljudge.judge.referee.checking.weights import draw_constant_weights
from kerneljudge.judge.runtime.calling import InputSource, call_model, model_arguments
from kerneljudge.judge.runtime.models import build_model, seed_everything
from kerneljudge.judge.runtime.tensors import output_tensors
from kerneljudge.judge.validation.report import Trace

SKETCH_LENGTH = 16
_CHUNK_ELEMENTS = 1 << 22
# Arguments of operators that only repeat a size, or say where a result goes.
_IGNORED = {
    *("size", "shape", "normalized_shape", "output_size", "split_size", "split_sizes", "start", "end"),
    *("N", "C", "HxW", "n", "m", "device", "layout", "pin_memory", "memory_format", "non_blocking"),
}
_COPIES = {"clone", "_unsafe_view", "lift_fresh_copy", "_to_copy"}


def trace(task: Oracle) -> Trace | None:
    """With fixed seeds, so that two references which draw alike get the same numbers. None if it cannot be watched."""
    try:
        return _trace(task)
    except Exception:
        # Some operators, such as torch.cond, refuse a mode. The problem is no worse for that.
        return None


def _trace(task: Oracle) -> Trace:
    task.enter()
    seed_everything(0)
    initial = model_arguments(task.module)
    model = build_model(task.module.Model, initial, 0, task.device, task.on_device, task.calls.training)
    # As the judge does, or a norm with its default weights would leave no mark.
    draw_constant_weights(model, 0)
    seed_everything(1)
    arguments = InputSource(task.module, task.device).draw()
    values, graph = arguments.join(), _Graph(arguments.tensors)
    with graph:
        returned = call_model(model, values)
    answer = [*output_tensors(returned), *graph.written(arguments.tensors)]
    shapes = [(tuple(each.shape), each.dtype) for each in answer]
    return Trace(
        graph=_digest(task.calls.backward, [graph.operand(each) for each in answer]),
        operators=_digest(task.calls.backward, sorted(graph.operators)) if graph.operators else "",
        shapes=_digest(task.calls.backward, shapes),
        sketch=_sketch(answer),
    )


class _Graph(OperatorMode):
    """Names the content of each storage by the operators that made it. Names, order and unused results drop out."""

    def __init__(self, inputs: Sequence[torch.Tensor]) -> None:
        super().__init__()
        self._inputs = {_storage(each): f"input {number}" for number, each in enumerate(inputs)}
        self._contents = dict(self._inputs)
        self.operators: list[str] = []

    def written(self, inputs: Sequence[torch.Tensor]) -> list[torch.Tensor]:
        return [each for each in inputs if self._contents[_storage(each)] != self._inputs[_storage(each)]]

    def operand(self, tensor: torch.Tensor) -> str:
        """Its content, and how it views that: in what order of dimensions, and whether only in part."""
        strides = [stride for stride, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1 and stride]
        order = [] if strides == sorted(strides, reverse=True) else [sorted(strides).index(each) for each in strides]
        part = tensor.nbytes < tensor.untyped_storage().nbytes()
        return _digest(self._content(tensor), tensor.dtype, order, part, bool(tensor.storage_offset()))

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if getattr(func, "is_view", False) and _storage(args[0]) in map(_storage, _tensors(result)):
            return result
        name = operator_name(func)
        if name in _COPIES and result.dtype == args[0].dtype and (name == "_unsafe_view" or _is_whole(args[0], result)):
            self._contents[_storage(result)] = self._content(args[0])
            return result
        self.operators.append(name)
        given = dict(zip((each.name for each in func._schema.arguments), args, strict=False)) | (kwargs or {})
        rank = next((each.dim() for each in _tensors(args)), 0)
        described = {key: self._described(key, value, rank) for key, value in given.items() if key not in _IGNORED}
        if name in ("add", "mul", "maximum", "minimum") and described.keys() == {"self", "other"}:
            described = dict(zip(("self", "other"), sorted(described.values()), strict=True))
        node = _digest(name, sorted(described.items()))
        changed = [given.get(each.name) for each in func._schema.arguments if each.is_write]
        for number, tensor in enumerate(_tensors(result) or _tensors(changed)):
            self._contents[_storage(tensor)] = f"{node} {number}"
        return result

    def _content(self, tensor: torch.Tensor) -> str:
        return self._contents.get(_storage(tensor), "weight")

    def _described(self, key: str, value: object, rank: int) -> str:
        if isinstance(value, list | tuple):
            return str([self._described(key, each, rank) for each in value])
        if isinstance(value, torch.Tensor):
            return self.operand(value)
        if isinstance(value, int) and key in ("dim", "dims") and rank:
            return str(value % rank - rank)
        return repr(float(value) if isinstance(value, int | float) else value)


def _sketch(answer: Sequence[torch.Tensor]) -> tuple[float, ...]:
    """Sums with random signs. Two sketches lie about as far apart, for their size, as the two answers do."""
    sums = torch.zeros(SKETCH_LENGTH, dtype=torch.float64)
    for tensor in answer:
        generator = torch.Generator(tensor.device).manual_seed(0)
        for chunk in (torch.view_as_real(tensor) if tensor.is_complex() else tensor).flatten().split(_CHUNK_ELEMENTS):
            signs = torch.randint(2, chunk.shape, generator=generator, device=chunk.device, dtype=torch.int8) * 2 - 1
            padded = torch.nn.functional.pad(chunk.double() * signs, (0, -len(chunk) % SKETCH_LENGTH))
            sums += padded.view(-1, SKETCH_LENGTH).sum(0).cpu()
    return tuple(sums.tolist()) if all(map(math.isfinite, sums.tolist())) and sums.any() else ()


def _is_whole(source: torch.Tensor, copy: torch.Tensor) -> bool:
    return source.is_contiguous() and copy.is_contiguous() and source.nbytes == source.untyped_storage().nbytes()


def _tensors(value: object) -> list[torch.Tensor]:
    return [each for each in tree_leaves(value) if isinstance(each, torch.Tensor)]


def _storage(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
