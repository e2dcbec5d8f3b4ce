import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.autotune([triton.Config({"BLOCK": 128}), triton.Config({"BLOCK": 256})], key=["n"])
@triton.jit
def negate(x, y, n, WHICH: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + i, mask=i < n + (WHICH == 1))  # <- 1
    if WHICH == 2:
        tl.arange(0, 100)  # <- 2
    if WHICH == 3:
        values = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [values], tl.float32, True, 1)  # <- 3
    # 259 rounds up to 260 in bfloat16.
    rounded = tl.full((BLOCK,), 259, tl.float32).to(tl.bfloat16)
    one = (rounded + rounded).to(tl.float32) / 520 + libdevice.tanh(values * 0)
    tl.store(y + i, -values * one, mask=i < n)


@triton.jit
def negate_by_product(x, y, n):
    i = tl.program_id(0) * 256 + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    minus_one = tl.where(tl.arange(0, 16)[:, None] == tl.arange(0, 16)[None, :], -1.0, 0.0)
    tl.store(y + i, tl.dot(tl.load(x + i, mask=i < n, other=0.0), minus_one), mask=i < n)


class ModelNew(torch.nn.Module):
    def __init__(self, which):
        super().__init__()
        self.which = which

    def forward(self, x):
        assert x.is_cuda
        y, n = torch.empty_like(x), x.numel()
        if self.which == 4:
            negate_by_product[(4,)](x, y, n)
        else:
            negate[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](x, y, n, self.which)
        return y
