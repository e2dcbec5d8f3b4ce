import torch
from torch import nn

rows, width = 8192, 4096


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.LayerNorm(width)

    def forward(self, x):
        return self.norm(x)


def get_inputs():
    scales, offsets = torch.empty(rows, 1).uniform_(0.5, 2), torch.randn(rows, 1)
    return [torch.addcmul(offsets, torch.randn(rows, width), scales)]


def get_init_inputs():
    return [width]
