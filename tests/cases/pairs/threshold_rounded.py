"""The steps must not widen the bound for all else. Expected: wrong_answer that says "are wrong"."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return (x * 1000.1).floor()


def get_inputs():
    return [torch.randn(500_000)]


def get_init_inputs():
    return []


class ModelNew(nn.Module):
    def forward(self, x):
        return (x * 1000.1).floor() * 1.002
