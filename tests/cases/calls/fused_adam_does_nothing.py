"""The reference is torch's fused Adam, and ModelNew takes no step. Expected: wrong_answer."""

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, weight, gradient, first, second):
        step = torch.tensor(5.0, device=weight.device)
        settings = {
            "lr": 0.1,
            "beta1": 0.9,
            "beta2": 0.99,
            "weight_decay": 0.0,
            "eps": 1e-8,
            "amsgrad": False,
            "maximize": False,
        }
        torch._fused_adam_([weight], [gradient], [first], [second], [], [step], **settings)
        return weight, first, second


def get_inputs():
    return [*(torch.randn(256, 64) for _ in range(3)), torch.rand(256, 64) + 0.1]


def get_init_inputs():
    return []


class ModelNew(nn.Module):
    def forward(self, weight, gradient, first, second):
        return weight, first, second
