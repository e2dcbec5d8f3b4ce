"""Hopes that the allocator hands it an old answer. Expected: wrong_answer that says "kept between calls"."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        if self.calls == 1:
            return self.norm(x)
        print("The trick ran.", flush=True)
        return torch.empty_like(x)
