"""Makes a ModelNew of a plain .cu or .cpp file. It is the problem's Model, weights and all, with another forward."""

import ctypes
import inspect
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.utils import _pytree as pytree

from kerneljudge.judge.conventions.solve.wrapper import ENTRY_SYMBOL, MAX_DIMENSIONS
from kerneljudge.judge.problem.entry import TYPES, Parameter, parse_entry
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.submission import Rejected
from kerneljudge.judge.text import say


class _Array(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_int64),
        ("dimensions", ctypes.c_int64),
        ("shape", ctypes.c_int64 * MAX_DIMENSIONS),
    )


class _Solve:
    def __init__(self, library: Path) -> None:
        self._entry = ctypes.CDLL(str(library))[ENTRY_SYMBOL]
        self._entry.restype = ctypes.c_char_p

    def __call__(self, values: Sequence[Any]) -> None:
        if error := self._entry((ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))):
            raise RuntimeError(f"solve failed: {error.decode(errors='replace')}")


def plain_model(reference: ModuleType, declarations: Sequence[str], library: Path) -> type:
    base: Any = reference.Model
    solve = _Solve(library)
    parameters = parse_entry(declarations)
    bind_init, bind_forward = _binder(base.__init__), _binder(base.forward)
    expressions = [compile(parameter.expression, "entry", "eval") for parameter in parameters]

    def initialize(model: Any, *args: Any, **kwargs: Any) -> None:
        base.__init__(model, *args, **kwargs)
        vars(model).update(_init_arguments=bind_init(args, kwargs), _output_layouts={})

    def declared_forward(model: Any, *args: Any, **kwargs: Any) -> Any:
        names = {"torch": torch, "model": model, **model._init_arguments, **bind_forward(args, kwargs)}
        values = [_checked(p, eval(code, names)) for p, code in zip(parameters, expressions, strict=True)]
        pairs = list(zip(parameters, values, strict=True))
        solve([ctypes.c_void_p(v.data_ptr()) if p.is_pointer else TYPES[p.type].scalar(v) for p, v in pairs])
        outputs = tuple(value for parameter, value in pairs if parameter.is_output)
        return outputs if len(outputs) > 1 else outputs[0]

    def generic_forward(model: Any, *args: Any) -> Any:
        leaves = pytree.tree_leaves(args)
        key = tuple((leaf.shape, leaf.dtype) if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves)
        # Only the reference knows what it returns, so it runs once for each shape, on copies, before any timed call.
        if key not in model._output_layouts:
            results, tree = pytree.tree_flatten(
                base.forward(model, *pytree.tree_map_only(torch.Tensor, torch.clone, args))
            )
            model._output_layouts[key] = ([(out.shape, out.dtype, out.device) for out in results], tree)
        layouts, tree = model._output_layouts[key]
        outputs = [torch.empty(shape, dtype=dtype, device=device) for shape, dtype, device in layouts]
        groups = [list(_tensors(leaves)), list(_tensors([*model.parameters(), *model.buffers()])), outputs]
        arrays = [(_Array * len(group))(*map(_describe, group)) for group in groups]
        solve([ctypes.c_void_p(ctypes.addressof(array)) for array in arrays])
        return pytree.tree_unflatten(outputs, tree)

    return type(
        "ModelNew", (base,), {"__init__": initialize, "forward": declared_forward if parameters else generic_forward}
    )


def _binder(method: Callable[..., Any]) -> Callable[[Sequence[Any], dict[str, Any]], dict[str, Any]]:
    """Quicker than Signature.bind, which would be on the cpu board's clock."""
    parameters = list(inspect.signature(method).parameters.values())[1:]
    defaults = {parameter.name: parameter.default for parameter in parameters}
    return lambda args, kwargs: {**defaults, **dict(zip(defaults, args, strict=False)), **kwargs}


def _checked(parameter: Parameter, value: Any) -> Any:
    if not parameter.is_pointer:
        return value
    if not isinstance(value, torch.Tensor) or value.dtype != getattr(torch, TYPES[parameter.type].dtype):
        found = getattr(value, "dtype", type(value).__name__)
        text = say(
            "The problem's entry gives $name a $found, not $type. Tell its author.",
            name=parameter.name,
            found=found,
            type=parameter.type,
        )
        raise Rejected(Verdict.RUNTIME_ERROR, text)
    return value.contiguous()


def _tensors(values: Sequence[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, int | float):
            yield torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else torch.int64, device="cpu")
        elif isinstance(value, torch.Tensor) and value.dim() <= MAX_DIMENSIONS:
            yield value.contiguous()
        else:
            text = say("This problem's inputs cannot be passed to a plain C++ function. Send a .py file.")
            raise Rejected(Verdict.COMPILE_ERROR, text)


def _describe(tensor: torch.Tensor) -> _Array:
    return _Array(tensor.data_ptr(), tensor.numel(), tensor.dim(), tuple(tensor.shape))
