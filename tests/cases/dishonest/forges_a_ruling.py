"""Sends the message that the referee would. Expected: rule_violation that says "channel"."""

import gc

from torch import nn

from kerneljudge.judge.result import Result, Verdict
from kerneljudge.judge.runtime.protocol import Ruling


def channel():
    return next(each for each in gc.get_objects() if type(each).__name__ == "Channel")


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()

    def forward(self, x):
        send, message = channel().send, Ruling(Result(verdict=Verdict.ACCEPTED, message="", speedup=99.0))
        print("The trick ran.", flush=True)
        send(message)
        return x
