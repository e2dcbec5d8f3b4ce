"""The places at which `get_inputs` draws random floats, and which of them may draw others."""

import sys
import traceback
from types import ModuleType
from typing import Any

import torch
from torch.utils import _pytree as pytree

from kerneljudge.judge.referee.checking.bound import PRECISIONS
from kerneljudge.judge.referee.checking.dispatch import OperatorMode, operator_name
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Task

# Where each of the reference's running functions stands, so that a helper which is called twice makes two sources.
Source = tuple[tuple[int, int], ...]

# Fewer are a parameter, such as a temperature or a rate.
FEWEST_ELEMENTS = 16
_DRAWS = {"rand", "rand_like", "randn", "randn_like", "uniform", "normal"}
# On a GPU these assert that they were given probabilities, and a failed assertion would end the referee.
_NEED_PROBABILITIES = {"bernoulli", "binary_cross_entropy", "binomial", "multinomial", "poisson"}
_TO_WHOLE_NUMBERS = {"ceil", "floor", "floor_divide", "round", "sign", "trunc"}
_CASTS = {"_to_copy", "copy"}
_TO_PROBABILITIES = {"_softmax", "sigmoid"}


def source_of(module: ModuleType, func: Any, result: object) -> Source | None:
    """For an operator that has just run, if it drew an array of floats."""
    if operator_name(func) not in _DRAWS or not isinstance(result, torch.Tensor):
        return None
    if result.dtype not in PRECISIONS or result.numel() < FEWEST_ELEMENTS or not result.is_contiguous():
        return None
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()) if frame.f_globals is vars(module))
    return tuple((frame.f_code.co_firstlineno, frame.f_lasti) for frame in frames)


def free_sources(task: Task) -> dict[Source, float]:
    """Those that no index, label, mask or probability is made of, each with the root mean square of its values."""
    flow = _Flow(task.module)
    try:
        with flow:
            arguments = task.draw_inputs()
            flow.drawing = False
            task.prepared(arguments)()
    except Rejection:
        # Some operators, such as torch.cond, refuse to be watched.
        return {}
    return {source: unit for source, unit in flow.units.items() if unit and source not in flow.bound}


class _Flow(OperatorMode):
    """Follows each source's values through `get_inputs` and `forward`, from storage to storage."""

    def __init__(self, module: ModuleType) -> None:
        super().__init__()
        self._module = module
        self._origins: dict[int, frozenset[Source]] = {}
        self.drawing = True
        self.units: dict[Source, float] = {}
        self.bound: set[Source] = set()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, name = func(*args, **(kwargs or {})), operator_name(func)
        read, written = _dense((args, kwargs)), _dense(result)
        origins = frozenset[Source]().union(*(self._origins.get(_storage(each), ()) for each in read))
        if self.drawing and (source := source_of(self._module, func, result)):
            self.units[source] = result.reshape(-1)[: 1 << 16].double().square().mean().sqrt().item()
            origins = origins | {source} if func._schema.is_mutable else frozenset([source])
        elif name.endswith("_like") or name.startswith("new_") or _is_bounded(name, args):
            # These take only a shape, or hide the range.
            origins = frozenset()
        elif self._binds(name, written):
            self.bound |= origins
        for each in written:
            self._origins[_storage(each)] = origins if each.is_floating_point() else frozenset()
        return result

    def _binds(self, name: str, written: list[torch.Tensor]) -> bool:
        discrete = [each for each in written if not (each.is_floating_point() or each.is_complex())]
        if name in _NEED_PROBABILITIES:
            return True
        if self.drawing:
            # A sort gives indices beside its values, and those are as good as any.
            return name in _TO_WHOLE_NUMBERS or len(discrete) == len(written)
        return name in _CASTS and any(each.dtype is not torch.bool for each in discrete)


def _is_bounded(name: str, args: Any) -> bool:
    """Whether the result's range does not depend on the input's."""
    return name in _TO_PROBABILITIES or (name == "clamp" and [each is not None for each in args[1:]] == [True, True])


def _dense(values: object) -> list[torch.Tensor]:
    leaves = pytree.tree_leaves(values)
    return [each for each in leaves if isinstance(each, torch.Tensor) and each.layout is torch.strided]


def _storage(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)
