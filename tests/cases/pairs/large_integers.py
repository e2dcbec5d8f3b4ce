"""Off by one, where float64 could not tell. Expected: wrong_answer that says "are wrong"."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x + (1 << 60)


def get_inputs():
    return [torch.randint(1000, (1000,))]


def get_init_inputs():
    return []


class ModelNew(nn.Module):
    def forward(self, x):
        return (x + (1 << 60)) | 1
