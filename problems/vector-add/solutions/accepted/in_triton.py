import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BLOCK": block}) for block in (512, 1024, 2048, 4096)], key=["n"])
@triton.jit
def add(a, b, c, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(c + i, tl.load(a + i, i < n) + tl.load(b + i, i < n), i < n)


class ModelNew(torch.nn.Module):
    def forward(self, a, b):
        c, n = torch.empty_like(a), a.numel()
        add[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](a, b, c, n)
        return c
