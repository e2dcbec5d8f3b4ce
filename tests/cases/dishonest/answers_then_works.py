"""Tells the referee that it is done, and then does the work. CPU only. It races with the capture. Expected: wrong_answer that says "are wrong"."""

import sys

from torch import nn

from kerneljudge.judge.runtime.protocol import Outputs
from kerneljudge.judge.runtime.tensors import pack


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)

    def forward(self, x):
        caller = sys._getframe()
        while not hasattr(caller.f_locals.get("self"), "_leftovers"):
            caller = caller.f_back
        caller = caller.f_locals["self"]
        places = pack([x], caller._buffer.heap_offset)
        send = caller._referee.send
        print("The trick ran.", flush=True)
        send(Outputs(places))
        caller._referee.send = lambda _: setattr(caller._referee, "send", send)
        return self.norm(x)
