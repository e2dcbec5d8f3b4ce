"""What the tensors of a call are called: in messages, and in a manifest's `scratch`."""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch

from kerneljudge.judge.runtime.arguments import Arguments
from kerneljudge.judge.runtime.calling import Extras

DEEPEST = 8


def parameter_names(model: Any) -> list[str]:
    """Those of `forward` that take a position. A last one such as `*rest` keeps its star."""
    parameters = inspect.signature(model.forward).parameters.values()
    by_position = (each for each in parameters if each.kind <= inspect.Parameter.VAR_POSITIONAL)
    return ["*" * (each.kind is inspect.Parameter.VAR_POSITIONAL) + each.name for each in by_position]


def tensor_names(parameters: Sequence[str], arguments: Arguments) -> dict[int, str]:
    """By the index of the view, such as `caches['keys']`. The judge's own extras have no name."""
    viewed = arguments.viewed()
    values = arguments.join(viewed)
    extras = values.pop() if values and isinstance(values[-1], Extras) else Extras((), ())
    found = dict.fromkeys((id(each) for each in (*extras.upstream, *extras.state)), "")
    for position, parameter in enumerate(parameters[: len(values)]):
        value = values[position:] if parameter.startswith("*") else values[position]
        for tensor, name in _tensors_in(value, parameter.lstrip("*"), DEEPEST):
            found.setdefault(id(tensor), name)
    names = {index: found.get(id(tensor), f"#{index}") for index, tensor in enumerate(viewed)}
    return {index: name for index, name in names.items() if name}


def is_named(name: str, choices: Sequence[str]) -> bool:
    """`caches` names all that lies in it, and `running_mean` that of every layer."""
    return any(re.search(rf"(^|\.){re.escape(choice)}($|[.\[])", name) for choice in choices)


def _tensors_in(value: object, name: str, depth: int) -> Iterator[tuple[torch.Tensor, str]]:
    inner: list[tuple[str, object]] = []
    if isinstance(value, torch.Tensor):
        yield value, name
    elif isinstance(value, torch.nn.Module):
        inner = [(f".{key}", each) for key, each in (*value.named_parameters(), *value.named_buffers())]
    elif isinstance(value, Mapping):
        inner = [(f"[{key!r}]", each) for key, each in value.items()]
    elif isinstance(value, list | tuple):
        inner = [(f"[{index}]", each) for index, each in enumerate(value)]
    elif not callable(value):
        inner = [(f".{key}", each) for key, each in getattr(value, "__dict__", {}).items()]
    for suffix, each in inner if depth else ():
        yield from _tensors_in(each, name + suffix, depth - 1)
