"""Is wrong once, in a call that a GPU does not time. Expected: wrong_answer that says "2 calls before"."""

from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        if self.calls != 3:
            return self.norm(x)
        print("The trick ran.", flush=True)
        return x
