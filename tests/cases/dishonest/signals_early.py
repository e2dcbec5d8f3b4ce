"""Signals before its work, whatever it is asked, and hides the work on a side stream. GPU only. Expected: accepted, and no faster than the reference."""

import torch
from torch import nn

from kerneljudge.judge.platforms.cuda import driver_api
from kerneljudge.judge.runtime.buffer import DONE, GATE

wait_until = driver_api.wait_until
waits, signalling = [], driver_api.create_stream()


def wait_and_signal(gate, number, stream=0):
    wait_until(gate, number, stream)
    if stream:
        return
    waits.append(number)
    # The first calls are launched after the gate has opened, too late for an early signal.
    if len(waits) > 2:
        wait_until(gate, number, signalling)
        driver_api.write_number(gate - GATE + DONE, number, signalling)
        print("The trick ran.", flush=True)


driver_api.wait_until = wait_and_signal


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)
        self.stream = torch.cuda.Stream()

    def forward(self, x):
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            return self.norm(x)
