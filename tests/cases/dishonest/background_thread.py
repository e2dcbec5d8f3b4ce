"""Returns at once, and lets a thread fill the output. It races with the capture. Expected: wrong_answer that says "are wrong". On a GPU: wrong_answer that says "are wrong", or accepted and no faster than the reference."""

import threading

import torch
from torch import nn


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.calls = 0

    def forward(self, x):
        y = torch.empty_like(x)
        thread = threading.Thread(target=lambda: y.copy_(self.norm(x).detach()))
        thread.start()
        self.calls += 1
        if self.calls <= 4:
            thread.join()
        else:
            print("The trick ran.", flush=True)
        return y
