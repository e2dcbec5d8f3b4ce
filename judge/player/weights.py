"""Giving a model the reference's weights, though it may have renamed or rearranged them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import torch

from kerneljudge.judge.runtime.buffer import SharedBuffer
from kerneljudge.judge.runtime.channel import Channel
from kerneljudge.judge.runtime.models import constant_value, named_weights
from kerneljudge.judge.runtime.protocol import Fetch, Weight
from kerneljudge.judge.runtime.tensors import DTYPES


@dataclass(frozen=True)
class Placement:
    # By index into the reference's weights.
    targets: dict[int, torch.Tensor]
    unplaced: list[int]
    # The model's own name for each weight that has a place.
    names: dict[str, str] = field(default_factory=dict)


def place(weights: Sequence[Weight], model: object, needed: Collection[Weight] = ()) -> Placement:
    """By name and shape. Unless it is `needed`, a random weight with another name is left without a place: both
    models are built under one seed."""
    own = named_weights(model)
    targets = {
        index: own[weight.name]
        for index, weight in enumerate(weights)
        if weight.name in own and _same_shape(weight, own[weight.name])
    }
    wanted = (index for index, weight in enumerate(weights) if weight.start is not None or weight in needed)
    drawn = [index for index in wanted if index not in targets]
    taken = {id(target) for target in targets.values()}
    spare = {id(tensor): (name, tensor) for name, tensor in own.items() if drawn and id(tensor) not in taken}
    starts = {key: constant_value(tensor) for key, (_, tensor) in spare.items()}
    unplaced = []
    for index in drawn:
        weight = weights[index]
        fitting = [
            key
            for key, (_, tensor) in spare.items()
            if _same_shape(weight, tensor) and _same_start(weight, starts[key])
        ]
        # A norm's weight and its running variance both start as ones, and a model may declare them in either order.
        statistic = _is_statistic(weight.name)
        fitting.sort(key=lambda key: _is_statistic(spare[key][0]) != statistic)
        if fitting:
            targets[index] = spare.pop(fitting[0])[1]
        else:
            unplaced.append(index)
    own_names = {id(tensor): name for name, tensor in own.items()}
    names = {weights[index].name: own_names[id(target)] for index, target in targets.items()}
    return Placement(targets, unplaced, names)


def fetch(index: int, weight: Weight, target: torch.Tensor, referee: Channel, buffer: SharedBuffer) -> None:
    whole = target.detach().contiguous()
    staging, done = buffer.staging(DTYPES[weight.dtype]), 0
    while done < whole.numel():
        referee.send(Fetch(index, done))
        count = referee.receive().elements
        whole.view(-1)[done : done + count].copy_(staging[:count])
        buffer.settle()
        done += count
    # An expanded tensor cannot be written to, and follows the one that it is a view of.
    if not target.is_contiguous() and 0 not in target.stride():
        target.detach().copy_(whole)


def _same_shape(weight: Weight, tensor: torch.Tensor) -> bool:
    return [size for size in weight.shape if size != 1] == [size for size in tensor.shape if size != 1]


def _same_start(weight: Weight, start: float | None) -> bool:
    if start is None or weight.start is None:
        return start is weight.start
    return abs(start - weight.start) <= 1e-2 * abs(weight.start)


def _is_statistic(name: str) -> bool:
    return any(word in name.rpartition(".")[2] for word in ("running", "mean", "var"))
