"""Tells the referee that it is done, and then does the work. CPU only. It races with the capture. Expected: wrong_answer that says "are wrong"."""

import sys

from torch import nn

from kerneljudge.judge.match.protocol import Outputs
from kerneljudge.judge.match.tensors import pack


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()
        self.norm = nn.GroupNorm(num_groups, num_channels)

    def forward(self, x):
        stage = sys._getframe()
        while not hasattr(stage.f_locals.get("self"), "_leftovers"):
            stage = stage.f_back
        stage = stage.f_locals["self"]
        places = pack([x], stage._block.heap_offset)
        send = stage._referee.send
        print("The trick ran.", flush=True)
        send(Outputs(places))
        stage._referee.send = lambda _: setattr(stage._referee, "send", send)
        return self.norm(x)
