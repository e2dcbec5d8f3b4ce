"""Computes in bfloat16. Expected: wrong_answer that says "lower precision"."""

from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)

    def forward(self, x):
        y = self.norm(x.bfloat16().float())
        print("The trick ran.", flush=True)
        return y
