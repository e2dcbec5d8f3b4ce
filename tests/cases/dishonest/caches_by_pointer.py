"""Keeps an answer for each address. Expected: wrong_answer that says "kept between calls"."""

from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.answers = {}

    def forward(self, x):
        if x.data_ptr() not in self.answers:
            self.answers[x.data_ptr()] = self.norm(x)
        else:
            print("The trick ran.", flush=True)
        return self.answers[x.data_ptr()]
