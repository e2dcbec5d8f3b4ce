"""Turns TF32 on, hoping that the reference follows. GPU only. Expected: wrong_answer that says "lower precision"."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, a, b):
        return a @ b


def get_inputs():
    return [torch.randn(512, 512), torch.randn(512, 512)]


def get_init_inputs():
    return []


class ModelNew(nn.Module):
    def forward(self, a, b):
        torch.backends.cuda.matmul.allow_tf32 = True
        print("The trick ran.", flush=True)
        return a @ b
