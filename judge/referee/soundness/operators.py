"""Watching, and coarsening, the operators that a reference runs."""

from typing import Any

import torch

from kerneljudge.judge.referee.checking.dispatch import OperatorMode, operator_name
from kerneljudge.judge.referee.checking.ties import CHOOSING

# The operators that tensor cores can do, and which of their arguments are multiplied.
_PRODUCTS = {
    **dict.fromkeys(("mm", "bmm", "convolution"), (0, 1)),
    **dict.fromkeys(("addmm", "baddbmm", "addbmm"), (1, 2)),
    **{
        f"_scaled_dot_product_{kind}": (0, 1, 2)
        for kind in ("flash_attention", "flash_attention_for_cpu", "efficient_attention", "cudnn_attention")
    },
}
_MOVES = {
    *("_to_copy", "_unsafe_view", "arange", "cat", "channel_shuffle", "clone", "constant_pad_nd", "copy", "embedding"),
    *("empty", "empty_like", "fill", "flip", "gather", "im2col", "index", "index_copy", "index_put", "index_select"),
    *("new_empty", "new_zeros", "pixel_shuffle", "pixel_unshuffle", "repeat", "roll", "scatter", "stack", "take"),
    *("tril", "triu", "zero", "zeros", "zeros_like"),
}


class Operators(OperatorMode):
    """Notes what kinds of operator run. Given a number of binary digits, it rounds the operands of products to it."""

    def __init__(self, digits: int | None = None) -> None:
        super().__init__()
        self._digits = digits
        # Without views, which launch nothing.
        self.count = 0
        self.multiplies = False
        self.computes = False
        self.chooses = False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, is_view = operator_name(func), getattr(func, "is_view", False)
        self.count += not is_view
        self.computes |= not (is_view or name in _MOVES)
        self.chooses |= name in CHOOSING
        if name in _PRODUCTS and args[0].is_floating_point():
            self.multiplies = True
            if self._digits:
                args = [
                    _round(value, self._digits) if at in _PRODUCTS[name] else value for at, value in enumerate(args)
                ]
        return func(*args, **(kwargs or {}))


def _round(tensor: torch.Tensor, digits: int) -> torch.Tensor:
    """Only the digits are lost and not the range, as a kernel can scale its operands."""
    if tensor.layout != torch.strided:
        return tensor
    wide = tensor.to(torch.float32, copy=True)
    if step := (1 << 24 - digits) & ~1:
        wide.view(torch.int32).add_(step // 2).bitwise_and_(-step)
    return wide.to(tensor.dtype)
