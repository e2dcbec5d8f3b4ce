import torch
from torch import nn

from kerneljudge.judge import checks

rows, width, k = 1536, 128_256, 50
# True leaves only whole numbers, so that nearly all of a row's values are tied.
rounded = False


class Model(nn.Module):
    def __init__(self, k):
        super().__init__()
        self.k = k

    def forward(self, x):
        values, indices = x.topk(self.k, dim=1)
        return values, indices


def check_output(inputs, output, expected):
    values, indices = output
    return checks.top_k(inputs[0], indices, values)


def get_inputs():
    # In some rows, all values are negative.
    x = torch.randn(rows, width, dtype=torch.bfloat16).add_(torch.empty(rows, 1, dtype=torch.bfloat16).uniform_(-8, 8))
    return [x.round_() if rounded else x]


def get_init_inputs():
    return [k]
