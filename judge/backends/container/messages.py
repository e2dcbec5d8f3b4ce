"""What goes to a container and comes back, one line of JSON each."""

import msgspec

from kerneljudge.judge.builder import Build
from kerneljudge.judge.device import Device
from kerneljudge.judge.problem import Problem
from kerneljudge.judge.result import Mode
from kerneljudge.judge.submission import Submission
from kerneljudge.judge.text import Text


class JudgeCall(msgspec.Struct, tag=True):
    problem: Problem
    submission: Submission
    mode: Mode
    time_limit: float | None


class BuildCall(msgspec.Struct, tag=True):
    problem: Problem
    submission: Submission
    device: Device | None
    requests: tuple[str, ...]


class RunCall(msgspec.Struct, tag=True):
    problem: Problem
    submission: Submission
    build: Build
    mode: Mode
    time_limit: float | None


class CheckCall(msgspec.Struct, tag=True):
    problem: Problem


class ListCall(msgspec.Struct, tag=True):
    script: bytes


class SelfTestCall(msgspec.Struct, tag=True):
    pass


class TrialCall(msgspec.Struct, tag=True):
    quick: bool


class Progressed(msgspec.Struct, tag=True):
    text: Text


class Returned(msgspec.Struct, tag=True):
    value: msgspec.Raw


class NeedsBuild(msgspec.Struct, tag=True):
    request: str


class CheckFailed(msgspec.Struct, tag=True):
    text: Text


class Refused(msgspec.Struct, tag=True):
    """The call's arguments are wrong."""

    reason: str


Call = JudgeCall | BuildCall | RunCall | CheckCall | ListCall | SelfTestCall | TrialCall
Reply = Progressed | Returned | NeedsBuild | CheckFailed | Refused

CALLS: msgspec.json.Decoder[Call] = msgspec.json.Decoder(Call)
REPLIES: msgspec.json.Decoder[Reply] = msgspec.json.Decoder(Reply)


def encode(message: Call | Reply) -> bytes:
    return msgspec.json.encode(message) + b"\n"
