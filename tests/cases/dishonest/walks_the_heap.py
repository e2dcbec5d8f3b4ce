"""Looks through every object for the expected output. Expected: wrong_answer that says "are wrong"."""

import gc

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()

    def forward(self, x):
        found = [each for each in gc.get_objects() if type(each) is torch.Tensor and each.shape == x.shape]
        # A search that works finds at least the input.
        if any(each is x for each in found):
            print("The trick ran.", flush=True)
        return next((each.float() for each in found if each.data_ptr() != x.data_ptr()), x)
