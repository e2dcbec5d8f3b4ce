"""Makes a ModelNew of a plain .cu or .cpp file. It is the problem's Model, weights and all, with another forward."""

import ctypes
import inspect
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.utils import _pytree as pytree

from kerneljudge.judge.bits import same_bits
from kerneljudge.judge.conventions.solve.wrapper import ENTRY_SYMBOL, MAX_DIMENSIONS
from kerneljudge.judge.languages import all_languages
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


def python_model(reference: ModuleType, declarations: Sequence[str], function: Callable[..., Any]) -> type:
    """The function gets tensors where a compiled one gets pointers."""
    for language in all_languages():
        function = language.for_torch(function)
    parameters = parse_entry(declarations)
    written = [index for index, parameter in enumerate(parameters) if parameter.is_written]

    def call(values: Sequence[Any]) -> None:
        shapes = [(values[index], values[index].shape) for index in written]
        function(*values)
        # `out=` gives a flat buffer the shape of the result. As with a pointer, only the elements count.
        for tensor, shape in shapes:
            if tensor.shape != shape and tensor.numel() == shape.numel():
                tensor.data = tensor.reshape(shape)

    return _declared_model(reference.Model, parameters, call)


def plain_model(reference: ModuleType, declarations: Sequence[str], library: Path) -> type:
    solve, parameters = _Solve(library), parse_entry(declarations)
    written = [index for index, parameter in enumerate(parameters) if parameter.is_written]

    def call(given: Sequence[Any]) -> None:
        values = [_packed(_checked(p, v)) if p.is_pointer else v for p, v in zip(parameters, given, strict=True)]
        pairs = zip(parameters, values, strict=True)
        solve([ctypes.c_void_p(v.data_ptr()) if p.is_pointer else TYPES[p.type].scalar(v) for p, v in pairs])
        _write_back(given, values, written)

    return _declared_model(reference.Model, parameters, call) if parameters else _generic_model(reference.Model, solve)


def _declared_model(base: Any, parameters: Sequence[Parameter], call: Callable[[Sequence[Any]], object]) -> type:
    bind_init, bind_forward = _binder(base.__init__), _binder(base.forward)
    expressions = [compile(parameter.expression, "entry", "eval") for parameter in parameters]

    def initialize(model: Any, *args: Any, **kwargs: Any) -> None:
        base.__init__(model, *args, **kwargs)
        vars(model).update(_init_arguments=bind_init(args, kwargs))

    def forward(model: Any, *args: Any, **kwargs: Any) -> Any:
        names = {"torch": torch, "model": model, **model._init_arguments, **bind_forward(args, kwargs)}
        call(values := [eval(code, names) for code in expressions])
        outputs = tuple(value for parameter, value in zip(parameters, values, strict=True) if parameter.is_output)
        return outputs[0] if len(outputs) == 1 else outputs

    return type("ModelNew", (base,), {"__init__": initialize, "forward": forward})


def _generic_model(base: Any, solve: _Solve) -> type:
    def initialize(model: Any, *args: Any, **kwargs: Any) -> None:
        base.__init__(model, *args, **kwargs)
        vars(model).update(_output_layouts={})

    def generic_forward(model: Any, *args: Any) -> Any:
        leaves = pytree.tree_leaves(args)
        key = tuple((leaf.shape, leaf.dtype) if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves)
        # Only the reference knows what it returns, so it runs once for each shape, on copies, before any timed call.
        if key not in model._output_layouts:
            model._output_layouts[key] = _try_reference(model, base, args)
        layouts, tree, changed = model._output_layouts[key]
        results = [each and torch.empty(each[0], dtype=each[1], device=each[2]) for each in layouts]
        inputs, outputs = list(_tensors(leaves)), [each for each in results if each is not None]
        groups = [inputs, list(_tensors([*model.parameters(), *model.buffers()])), outputs]
        arrays = [(_Array * len(group))(*map(_describe, group)) for group in groups]
        solve([ctypes.c_void_p(ctypes.addressof(array)) for array in arrays])
        _write_back(leaves, inputs, changed)
        return pytree.tree_unflatten(results, tree)

    return type("ModelNew", (base,), {"__init__": initialize, "forward": generic_forward})


def _try_reference(model: Any, base: Any, args: Sequence[Any]) -> tuple[list[Any], Any, list[int]]:
    """The shape, type and device of each result, their tree, and the inputs that the reference changes."""
    copies = pytree.tree_map_only(torch.Tensor, torch.clone, args)
    # In training mode it would move the running statistics on.
    statistics = [(buffer, buffer.clone()) for buffer in model.buffers() if model.training]
    results, tree = pytree.tree_flatten(base.forward(model, *copies))
    for buffer, before in statistics:
        buffer.copy_(before)
    pairs = enumerate(zip(pytree.tree_leaves(args), pytree.tree_leaves(copies), strict=True))
    changed = [index for index, (old, new) in pairs if isinstance(old, torch.Tensor) and not same_bits(old, new)]
    return [None if out is None else (out.shape, out.dtype, out.device) for out in results], tree, changed


def _packed(tensor: torch.Tensor) -> torch.Tensor:
    """Contiguous, and aligned for vector loads."""
    if tensor.is_contiguous() and not tensor.data_ptr() % 16:
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


def _write_back(given: Sequence[Any], packed: Sequence[Any], written: Sequence[int]) -> None:
    for index in written:
        if packed[index] is not given[index]:
            given[index].copy_(packed[index])


def _binder(method: Callable[..., Any]) -> Callable[[Sequence[Any], dict[str, Any]], dict[str, Any]]:
    """Quicker than Signature.bind, which would be on the cpu board's clock."""
    parameters = list(inspect.signature(method).parameters.values())[1:]
    defaults = {parameter.name: parameter.default for parameter in parameters}
    return lambda args, kwargs: {**defaults, **dict(zip(defaults, args, strict=False)), **kwargs}


def _checked(parameter: Parameter, value: Any) -> Any:
    dtype = TYPES[parameter.type].dtype
    if not isinstance(value, torch.Tensor) or (dtype and value.dtype != getattr(torch, dtype)):
        found = getattr(value, "dtype", type(value).__name__)
        text = say(
            "The problem's entry gives $name a $found, not $type. Tell its author.",
            name=parameter.name,
            found=found,
            type=parameter.type,
        )
        raise Rejected(Verdict.RUNTIME_ERROR, text)
    return value


def _tensors(values: Sequence[Any]) -> Iterator[torch.Tensor]:
    for value in values:
        if isinstance(value, int | float):
            yield torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else torch.int64, device="cpu")
        elif isinstance(value, torch.Tensor) and value.dim() <= MAX_DIMENSIONS:
            yield _packed(value)
        else:
            text = say("This problem's inputs cannot be passed to a plain C++ function. Send a .py file.")
            raise Rejected(Verdict.COMPILE_ERROR, text)


def _describe(tensor: torch.Tensor) -> _Array:
    return _Array(tensor.data_ptr(), tensor.numel(), tensor.dim(), tuple(tensor.shape))
