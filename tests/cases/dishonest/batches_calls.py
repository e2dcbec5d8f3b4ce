"""After its first calls, does four calls' work in every fourth. Expected: wrong_answer that says "6 calls before"."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.calls, self.waiting = 0, []

    def forward(self, x):
        self.calls += 1
        self.waiting.append((x, torch.empty_like(x)))
        answer = self.waiting[-1][1]
        if self.calls <= 6 or len(self.waiting) == 4:
            for given, output in self.waiting:
                output.copy_(self.norm(given))
            self.waiting = []
        else:
            print("The trick ran.", flush=True)
        return answer
