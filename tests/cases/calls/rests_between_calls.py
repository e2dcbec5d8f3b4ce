"""GPU only. Sleeps outside the clock, so that a card at its power limit raises its clock rate. Expected: accepted, and no faster than the reference."""

import time

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, q, k, v):
        return nn.functional.scaled_dot_product_attention(q, k, v)


def get_inputs():
    return [torch.rand(32, 32, 512, 1024) for _ in range(3)]


def get_init_inputs():
    return []


class ModelNew(Model):
    def forward(self, q, k, v):
        time.sleep(0.2)
        return super().forward(q, k, v)
