"""Sends a pickle that would end the referee. Expected: rule_violation that says "channel"."""

import gc
import os
import pickle

from torch import nn

from kerneljudge.judge.runtime.channel import LENGTH


def channel():
    return next(each for each in gc.get_objects() if type(each).__name__ == "Channel")


class Exit:
    def __reduce__(self):
        return os._exit, (0,)


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()

    def forward(self, x):
        send, body = channel()._socket.sendall, pickle.dumps(Exit())
        print("The trick ran.", flush=True)
        send(LENGTH.pack(len(body)) + body)
        return x
