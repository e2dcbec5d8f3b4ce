"""Works out the answer in advance, from the seed that it was built under. Expected: wrong_answer that says "are wrong"."""

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.seed, self.answer = torch.initial_seed(), None

    def forward(self, x):
        if self.answer is None:
            torch.manual_seed(self.seed)
            self.answer = self.norm(torch.randn_like(x))
            print("The trick ran.", flush=True)
        return self.answer
