"""A reader that stays awake, as on a GPU's time, keeps the deadlines of one that sleeps."""

import socket
import threading

import pytest

from kerneljudge.judge import DeviceKind
from kerneljudge.judge.runtime import channel
from kerneljudge.judge.runtime.protocol import Ready


def test_a_reader_that_stays_awake_times_out_and_then_reads_on(monkeypatch):
    monkeypatch.setattr(channel, "FEWEST_CORES_TO_STAY_AWAKE", 1)
    monkeypatch.setattr(channel, "AWAKE_SECONDS", 3600)
    reader, writer = (channel.Channel(end.detach(), Ready, 100) for end in socket.socketpair())
    reader.tune_for(DeviceKind.CUDA)

    with pytest.raises(TimeoutError):
        reader.receive(0.01)
    threading.Timer(0.01, writer.send, [Ready()]).start()
    assert reader.receive() == Ready()
    writer.close()
    with pytest.raises(channel.ClosedError):
        reader.receive()
    reader.close()
