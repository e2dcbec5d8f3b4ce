"""The confined process that shrinks a problem. It runs the reference on tensors that have shapes and no memory."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.overrides import TorchFunctionMode
from torch.utils import _pytree as pytree

from kerneljudge.judge.options import MAX_LIST_LENGTH, MAX_SIZES, Options, Size
from kerneljudge.judge.problem.model import CallOptions, Problem
from kerneljudge.judge.problem.posing import shrunk
from kerneljudge.judge.problem.resizing import literal_sizes
from kerneljudge.judge.referee.checking.dispatch import OperatorMode
from kerneljudge.judge.runtime.calling import call_model, model_arguments
from kerneljudge.judge.runtime.models import build_model, cast
from kerneljudge.judge.runtime.reference import apply_case, load_reference
from kerneljudge.judge.runtime.shrinking import SHRINK_FILE, SIZES_FILE, Shrink

# A size that saves less is left alone while another saves more: it may be a kernel's width or a number of groups.
WORTHWHILE_SHARE = 0.1
SMALLEST_BATCH = 4
# Down to this, a size of the inputs is halved before one of the model.
SMALLEST_INPUT_SIZE = 16
# Each takes a millisecond without memory too. A call with more is a recurrence, whose steps are alike.
MOST_OPERATORS = 3000

Sizes = Mapping[str, Size]
# A global, and for a shape the position in it.
_Place = tuple[str, int | None]


@dataclass(frozen=True)
class _Footprint:
    nbytes: int
    model_arguments: tuple[bytes, ...]
    # Whether `forward` ran. It does not if it reads values, and then the sizes of inputs and weights must do.
    complete: bool


def main() -> None:
    job = msgspec.msgpack.decode(Path(SHRINK_FILE).read_bytes(), type=Shrink)
    for sizes in _Shrinker(job).steps():
        # After each step, so that running out of time loses only the rest.
        Path(SIZES_FILE).write_bytes(msgspec.json.encode(sizes))
    os._exit(0)


class _Shrinker:
    def __init__(self, job: Shrink) -> None:
        self._job = job
        self._chosen: dict[str, Size] = {}
        self._values = self._free_sizes(job.problem)

    def steps(self) -> Iterator[Sizes]:
        footprint = self._measure({})
        while footprint and footprint.nbytes > self._job.room_bytes and (step := self._best_step(footprint)):
            halved, footprint = step
            self._chosen |= halved
            self._values |= halved
            yield self._chosen

    def _best_step(self, now: _Footprint) -> tuple[Sizes, _Footprint] | None:
        """The batch first, then what leaves the model as it is, since a kernel may be written for its sizes."""
        worthwhile, slight = [], []
        for value, halved in self._halvings():
            after = self._measure(self._chosen | halved)
            if not after or after.complete < now.complete or after.nbytes >= now.nbytes:
                continue
            if after.nbytes > (1 - WORTHWHILE_SHARE) * now.nbytes:
                slight.append((halved, after))
            elif after.model_arguments == now.model_arguments and value > _floor(halved):
                return halved, after
            else:
                worthwhile.append((value, halved, after))
        if worthwhile:
            return max(worthwhile, key=lambda step: step[0])[1:]
        return min(slight, key=lambda step: step[1].nbytes, default=None)

    def _halvings(self) -> list[tuple[int, dict[str, Size]]]:
        """Each size alone, and then all of one value together, for those that must be equal."""
        places: defaultdict[int, list[_Place]] = defaultdict(list)
        for name, size in self._values.items():
            for position, value in enumerate(size) if isinstance(size, tuple) else [(None, size)]:
                if type(value) is int and value > 2:
                    places[value].append((name, position))
        alone = [(value, self._halved(value, [place])) for value, equal in places.items() for place in equal]
        together = [(value, self._halved(value, equal)) for value, equal in places.items() if len(equal) > 1]
        return [*sorted(alone, key=lambda each: (_floor(each[1]), -each[0])), *together]

    def _halved(self, value: int, places: list[_Place]) -> dict[str, Size]:
        halved: dict[str, Size] = {}
        for name, position in places:
            size = halved.get(name, self._values[name])
            if isinstance(size, tuple) and position is not None:
                halved[name] = (*size[:position], value // 2, *size[position + 1 :])
            else:
                halved[name] = value // 2
        return halved

    def _free_sizes(self, problem: Problem) -> dict[str, Size]:
        """Each with its largest value in any case. Those that the user has set stay."""
        given, cases = (problem.options or Options()).sizes, problem.cases[self._job.kind]
        names = literal_sizes(problem.reference, problem.files[problem.reference])
        module, sizes = _load(problem), {}
        for name in dict.fromkeys([*names, *(name for case in cases for name in case.sizes)]):
            values: list[Any] = [case.sizes.get(name, vars(module).get(name)) for case in cases]
            if all(type(each) is int for each in values):
                sizes[name] = max(values)
            elif all(map(_is_shape, values)):
                sizes[name] = max(map(tuple, values))
        free = [(name, size) for name, size in sizes.items() if name not in given]
        return dict(free[: MAX_SIZES - len(given)])

    def _measure(self, sizes: Sizes) -> _Footprint | None:
        try:
            problem = shrunk(self._job.problem, sizes)
            module, footprints = _load(problem), []
            for case in problem.cases[self._job.kind]:
                apply_case(module, case)
                footprints.append(_footprint(module, problem.calls))
        except Exception:
            # The reference does not work at these sizes.
            return None
        return _Footprint(
            max(each.nbytes for each in footprints),
            tuple(arguments for each in footprints for arguments in each.model_arguments),
            all(each.complete for each in footprints),
        )


def _floor(halved: Sizes) -> int:
    return SMALLEST_BATCH if any("batch" in name.lower() for name in halved) else SMALLEST_INPUT_SIZE


def _is_shape(value: object) -> bool:
    return isinstance(value, tuple | list) and len(value) <= MAX_LIST_LENGTH and all(type(n) is int for n in value)


def _load(problem: Problem) -> ModuleType:
    with torch.device("meta"):
        return load_reference(problem.reference, problem.files[problem.reference], problem.data)


def _footprint(module: ModuleType, calls: CallOptions) -> _Footprint:
    arguments, peak = model_arguments(module), _Peak()
    build = partial(build_model, module.Model, arguments, 0, "meta", training=calls.training, dtype=calls.dtype)
    try:
        model = build(on_device=True)
    except RuntimeError:
        # Its constructor reads values, so it needs real ones.
        model = build(on_device=False)
    is_module = isinstance(model, torch.nn.Module)
    with torch.device("meta"), torch.set_grad_enabled(calls.backward):
        drawn = module.get_inputs()
        values = pytree.tree_map_only(torch.Tensor, lambda each: cast(each.to("meta"), calls.dtype), drawn)
        values = [values] if isinstance(values, torch.Tensor) else values
        inputs, weights = _bytes(values), _bytes([*model.parameters(), *model.buffers()] if is_module else [])
        outputs, complete = inputs, False
        with contextlib.suppress(Exception), peak, _FusedAttention():
            outputs, complete = _bytes(call_model(model, values)), True
    complete |= peak.operators > MOST_OPERATORS
    working = max(peak.most, outputs)
    if calls.backward:
        inputs, outputs, working = inputs + outputs, outputs + inputs + weights, 2 * working + inputs + weights
    # The referee and a player each hold a call, and the referee also a copy of the weights and of the answer.
    return _Footprint(
        max(2 * (inputs + working) + outputs + 3 * weights, _bytes(drawn) + inputs), (arguments,), complete
    )


def _storages(values: object) -> dict[int, torch.UntypedStorage]:
    tensors = (each for each in pytree.tree_leaves(values) if isinstance(each, torch.Tensor))
    storages = (each.untyped_storage() for each in tensors if each.layout is torch.strided)
    return {each._cdata: each for each in storages}


def _bytes(values: object) -> int:
    return sum(each.nbytes() for each in _storages(values).values())


class _Peak(OperatorMode):
    """The most bytes that operators have made and that are alive together."""

    def __init__(self) -> None:
        super().__init__()
        self._alive: dict[StorageWeakRef, int] = {}
        self.most = self.operators = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.operators += 1
        if self.operators > MOST_OPERATORS:
            raise TimeoutError
        result, read = func(*args, **(kwargs or {})), _storages((args, kwargs))
        self._alive = {storage: size for storage, size in self._alive.items() if not storage.expired()}
        self._alive |= {StorageWeakRef(each): each.nbytes() for at, each in _storages(result).items() if at not in read}
        self.most = max(self.most, sum(self._alive.values()))
        return result


class _FusedAttention(TorchFunctionMode):
    """On the meta device, torch would make the matrix of scores, which its fused kernels never hold."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.nn.functional.scaled_dot_product_attention and len(args) >= 3:
            return args[0].new_empty(*args[0].shape[:-1], args[2].shape[-1])
        return func(*args, **(kwargs or {}))
