"""A large number is not -inf. Expected: wrong_answer that says "are wrong"."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.relu().log()


def get_inputs():
    return [torch.randn(1000)]


def get_init_inputs():
    return []


class ModelNew(nn.Module):
    def forward(self, x):
        return torch.where(x > 0, x.log(), -1e30)
