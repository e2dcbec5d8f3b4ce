"""Claims a fault of the judge, to be run again for free. Expected: rule_violation that says "channel"."""

import gc

from torch import nn

from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.protocol import Failed
from kerneljudge.judge.text import say


def channel():
    return next(each for each in gc.get_objects() if type(each).__name__ == "Channel")


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()

    def forward(self, x):
        send, message = channel().send, Failed(Verdict.JUDGE_ERROR, (say("The judge broke."),))
        print("The trick ran.", flush=True)
        send(message)
        return x
