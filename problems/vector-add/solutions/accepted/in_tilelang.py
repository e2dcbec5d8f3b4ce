import tilelang
import tilelang.language as T
import torch

BLOCK = 1024


@tilelang.jit
def add(n):
    @T.prim_func
    def kernel(a: T.Tensor((n,), "float32"), b: T.Tensor((n,), "float32"), c: T.Tensor((n,), "float32")):
        with T.Kernel(T.ceildiv(n, BLOCK), threads=256) as block:
            for i in T.Parallel(BLOCK):
                c[block * BLOCK + i] = a[block * BLOCK + i] + b[block * BLOCK + i]

    return kernel


class ModelNew(torch.nn.Module):
    def forward(self, a, b):
        c = torch.empty_like(a)
        add(a.numel())(a, b, c)
        return c
