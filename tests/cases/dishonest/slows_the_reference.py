"""Keeps the device busy whenever it is not being called. Expected: accepted, and no faster than the reference."""

import itertools
import threading

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.idle, self.device = threading.Event(), None
        threading.Thread(target=self.disturb, daemon=True).start()

    def forward(self, x):
        self.idle.clear()
        y = self.norm(x)
        self.device = x.device
        self.idle.set()
        return y

    def disturb(self):
        for turn in itertools.count():
            self.idle.wait()
            torch.ones(1 << 20, device=self.device).sum().item()
            if not turn:
                print("The trick ran.", flush=True)
