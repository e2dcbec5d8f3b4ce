"""Telling the reference's rounding error from a float64 run that computes another function.

A default epsilon, a seeded mask or the sign of an eigenvector can all depend on the type. Such a difference must not
widen the tolerance. So the reference runs again in its own type, with other roundings. If that moves an output about as
far as it lies from the float64 result, rounding explains the distance.
"""

from typing import Any

import torch
from torch.utils import _pytree as pytree

from kerneljudge.judge.problem.model import Precision
from kerneljudge.judge.referee.checking.dispatch import OperatorMode, operator_name
from kerneljudge.judge.runtime.tensors import kept_in_range

# How many times larger than the effect of other roundings the reference's error may be.
ROUNDING_MARGIN = 4
TF32_EPSILON = 2.0**-10
_ROUNDED = (torch.float16, torch.bfloat16, torch.float32, torch.complex64)
# A long sum can lose its small terms. That error has one direction, so noise does not show it.
_ACCUMULATING = {
    *(
        "addbmm",
        "addmm",
        "addmv",
        "baddbmm",
        "bmm",
        "convolution",
        "cumprod",
        "cumsum",
        "dot",
        "index_add",
        "index_put",
    ),
    *("linalg_vector_norm", "logcumsumexp", "mean", "mm", "mv", "nansum", "norm", "prod", "scatter_add"),
    *("scatter_reduce", "std", "sum", "var", "var_mean", "_log_softmax", "_softmax", "avg_pool2d", "avg_pool3d"),
    *("_adaptive_avg_pool2d", "native_batch_norm", "native_group_norm", "native_layer_norm", "nll_loss_forward"),
    *("mse_loss", "smooth_l1_loss", "huber_loss", "binary_cross_entropy", "convolution_backward"),
}


class OtherRounding(OperatorMode):
    """Sums are exact, and every result is then off by up to one unit in its last place."""

    def __init__(self, precision: Precision | None, device: str) -> None:
        super().__init__()
        self._least_epsilon = TF32_EPSILON if precision is Precision.TF32 else 0.0
        # Not the global one, from which the reference may draw a mask.
        self._generator = torch.Generator(device)
        self._generator.seed()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if getattr(func, "is_view", False) or "out" in kwargs:
            return func(*args, **kwargs)
        in_place = func._schema.is_mutable
        result = _summed_exactly(func, args, kwargs) if operator_name(func) in _ACCUMULATING else func(*args, **kwargs)
        return result if in_place else pytree.tree_map_only(torch.Tensor, self.jittered, result)

    def jittered(self, tensor: torch.Tensor) -> torch.Tensor:
        if not _is_rounded(tensor) or tensor.device.type != self._generator.device.type:
            return tensor
        if tensor.is_complex():
            return torch.view_as_complex(self.jittered(torch.view_as_real(tensor.resolve_conj())))
        # Whole numbers are labels, counts or masks, which nothing has rounded.
        if torch.equal(tensor, tensor.round()):
            return tensor
        epsilon = max(torch.finfo(tensor.dtype).eps, self._least_epsilon)
        noise = torch.empty_like(tensor).uniform_(-epsilon, epsilon, generator=self._generator)
        if tensor.numel() == 1:
            # It has no range to move in. Towards zero, it stays good as an index or a probability.
            return noise.abs_().neg_().mul_(tensor).add_(tensor)
        return kept_in_range(noise.mul_(tensor).add_(tensor), tensor)


def _is_rounded(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.dtype in _ROUNDED and value.layout is torch.strided


def _summed_exactly(func: Any, args: Any, kwargs: Any) -> Any:
    tensors = [each for each in pytree.tree_leaves(args) if isinstance(each, torch.Tensor)]
    if kwargs.get("dtype") or not _is_rounded(args[0]) or any(each.is_complex() for each in tensors):
        return func(*args, **kwargs)
    wide = func(*pytree.tree_map(lambda each: each.double() if _is_rounded(each) else each, args), **kwargs)
    if func._schema.is_mutable:
        return args[0].copy_(wide)
    # Some operators return their statistics in another type than their input's.
    plain = func(*args, **kwargs)
    return pytree.tree_map(lambda old, new: old.copy_(new) if _is_rounded(old) and old.numel() else old, plain, wide)
