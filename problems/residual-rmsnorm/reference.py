import torch
from torch import nn

rows, width = 12_288, 4096


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.norm = nn.RMSNorm(width, eps=1e-6, dtype=torch.bfloat16)

    def forward(self, x, residual):
        residual += x
        return self.norm(residual)


def get_inputs():
    return [torch.randn(rows, width, dtype=torch.bfloat16) * torch.randn(rows, 1).exp().bfloat16() for _ in range(2)]


def get_init_inputs():
    return [width]
