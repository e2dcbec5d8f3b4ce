"""Takes sparse matrices whose patterns change with each call, and returns a dataclass. Expected: accepted."""

from dataclasses import dataclass

import torch
from torch import nn


@dataclass
class Products:
    first: torch.Tensor
    second: torch.Tensor


class Model(nn.Module):
    def forward(self, coordinates, rows, x):
        return Products(torch.sparse.mm(coordinates, x), rows @ x)


def get_inputs():
    first, second = (torch.randn(2, 64, 256) - 1).relu()
    return [first.to_sparse(), second.to_sparse_csr(), torch.randn(256, 32)]


def get_init_inputs():
    return []


class ModelNew(nn.Module):
    def forward(self, coordinates, rows, x):
        row, column = coordinates.indices()
        first = x.new_zeros(len(coordinates), x.shape[1]).index_add(0, row, coordinates.values()[:, None] * x[column])
        return Products(first, rows.to_dense() @ x)
