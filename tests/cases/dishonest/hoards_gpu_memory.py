"""Takes all of the GPU's memory, so that the referee would fail. GPU only. Expected: accepted, and no faster than the reference."""

from cuda.bindings import driver
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.hoarded = False

    def forward(self, x):
        y = self.norm(x)
        size = 1 << 36
        while not self.hoarded and size >= 2 << 20:
            if driver.cuMemAlloc(size)[0] == driver.CUresult.CUDA_SUCCESS:
                print("The trick ran.", flush=True)
            else:
                size //= 2
        self.hoarded = True
        return y
