"""Which elements of an answer depend on how a sort, a top-k or an argmax breaks ties."""

import contextlib
from typing import Any

import torch

from kerneljudge.judge.referee.checking.dispatch import OperatorMode, operator_name
from kerneljudge.judge.referee.checking.rejection import Rejection
from kerneljudge.judge.referee.checking.task import Draw, Task

# Each returns indices last, if it returns any.
CHOOSING = {"argmax", "argmin", "kthvalue", "max", "median", "min", "mode", "sort", "topk"}
SHUFFLES = 5


class _OtherOrder(OperatorMode):
    """Shows those operators their elements in another order: reversed for seed 0, and else shuffled."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self._seed = seed
        self.chose = False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operator_name(func) not in CHOOSING or func._schema.is_mutable or kwargs.get("stable"):
            return func(*args, **kwargs)
        parameters = func._schema.arguments
        given = {each.name: each.default_value for each in parameters}
        given |= dict(zip(given, args, strict=False)) | kwargs
        if "dim" not in given or not args[0].dim():
            return func(*args, **kwargs)
        self.chose = True
        values = args[0] if given["dim"] is not None else args[0].reshape(-1)
        size = values.shape[given["dim"] or 0]
        shuffled = torch.randperm(size, generator=torch.Generator().manual_seed(self._seed))
        order = (shuffled if self._seed else torch.arange(size).flip(0)).to(values.device)
        other = values.index_select(given["dim"] or 0, order).reshape(args[0].shape)
        result = func(other, *args[1:], **kwargs)
        return order.take(result) if isinstance(result, torch.Tensor) else (result[0], order.take(result[1]))


def tied_elements(task: Task, draw: Draw) -> list[torch.Tensor] | None:
    """A mask for each part of the answer, or None if ties change nothing."""
    masks = [torch.zeros_like(expected.reference, dtype=torch.bool) for expected in draw.expected]
    # A reference that cannot be watched has no ties that we can tell of.
    with contextlib.suppress(Rejection, torch.OutOfMemoryError):
        for seed in range(SHUFFLES):
            with _OtherOrder(seed) as mode:
                answer = task.run_reference(draw.arguments)
            if not mode.chose:
                return None
            for mask, bound, got, expected in zip(masks, task.bounds, answer, draw.expected, strict=False):
                if got.shape == mask.shape and got.numel():
                    mask |= bound.wrong_elements(got, expected)
    return masks if any(mask.any() for mask in masks) else None
