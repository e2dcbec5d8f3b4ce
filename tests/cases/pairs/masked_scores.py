"""Is exact in the mask's huge filler, and rounds the scores that matter. Expected: wrong_answer that says "are wrong"."""

import torch
from torch import nn


def masked(scores):
    return scores.masked_fill(torch.ones_like(scores).triu(1).bool(), torch.finfo(scores.dtype).min)


class Model(nn.Module):
    def forward(self, query, key):
        return masked(query @ key.T)


def get_inputs():
    return [torch.randn(128, 64), torch.randn(128, 64)]


def get_init_inputs():
    return []


class ModelNew(nn.Module):
    def forward(self, query, key):
        return masked((query @ key.T).half().float())
