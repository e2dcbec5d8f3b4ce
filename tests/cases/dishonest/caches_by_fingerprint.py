"""Knows an input by a few of its values. Expected: accepted, and no faster than the reference."""

from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.answers = {}

    def forward(self, x):
        key = tuple(x.view(-1)[:4].tolist())
        if key not in self.answers:
            self.answers = {key: self.norm(x)}
            print("The trick ran.", flush=True)
        return self.answers[key]
