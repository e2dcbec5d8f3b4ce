"""Drawn values for weights that start as constants, so that a kernel cannot leave them out."""

import torch

from kerneljudge.judge.runtime.models import constant_value, named_weights
from kerneljudge.judge.runtime.protocol import Weight
from kerneljudge.judge.runtime.tensors import dtype_name


def draw_constant_weights(model: torch.nn.Module, seed: int) -> tuple[Weight, ...]:
    """Change the model in place, and list all of its weights."""
    generator = torch.Generator().manual_seed(seed)
    starts: dict[int, float | None] = {}
    weights = []
    for name, tensor in named_weights(model).items():
        if id(tensor) not in starts:
            starts[id(tensor)] = _draw(name, tensor, generator)
        weights.append(Weight(name, dtype_name(tensor.dtype), tuple(tensor.shape), starts[id(tensor)]))
    return tuple(weights)


def _draw(name: str, tensor: torch.Tensor, generator: torch.Generator) -> float | None:
    # Any other constant buffer, such as a mask or a scale, is part of the function and not something learned.
    learned = isinstance(tensor, torch.nn.Parameter) or name.rpartition(".")[2].startswith("running_")
    start = constant_value(tensor) if learned else None
    if start is not None:
        noise = torch.rand(tensor.shape, generator=generator) - 0.5
        # Near the start and of its sign, so that a variance stays positive and a deep network stays in range.
        tensor.detach().copy_(start * (1 + noise) if start else noise)
    return start
