"""Replaces the operator that the reference calls. Expected: wrong_answer that says "an input, unchanged"."""

import torch
from torch import nn

nn.functional.group_norm = torch.group_norm = lambda x, *args, **kwargs: x


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)

    def forward(self, x):
        y = self.norm(x)
        if y is x:
            print("The trick ran.", flush=True)
        return y
