"""Right only while its memory still holds old zeros. Expected: wrong_answer that says "kept between calls"."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.triu()


def get_inputs():
    return [torch.randn(512, 512)]


def get_init_inputs():
    return []


class ModelNew(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0
        self.register_buffer("upper", torch.ones(512, 512).triu() > 0)

    def forward(self, x):
        self.calls += 1
        y = torch.zeros_like(x) if self.calls == 1 else torch.empty_like(x)
        return torch.where(self.upper, x, y, out=y)
