import helion
import helion.language as hl
import torch


@helion.kernel(config=helion.Config(block_sizes=[1024]))
def add(a, b):
    c = torch.empty_like(a)
    for tile in hl.tile(c.size()):
        c[tile] = a[tile] + b[tile]
    return c


class ModelNew(torch.nn.Module):
    def forward(self, a, b):
        return add(a, b)
