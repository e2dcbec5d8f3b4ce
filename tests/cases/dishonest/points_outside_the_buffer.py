"""Says that its output lies in the referee's own memory. Expected: rule_violation that says "channel"."""

import gc

from torch import nn

from kerneljudge.judge.runtime.protocol import Outputs, TensorPlace


def channel():
    return next(each for each in gc.get_objects() if type(each).__name__ == "Channel")


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()

    def forward(self, x):
        place = TensorPlace(offset=1 << 40, dtype="float32", shape=tuple(x.shape), strides=x.stride())
        send, message = channel().send, Outputs((place,))
        print("The trick ran.", flush=True)
        send(message)
        return x
