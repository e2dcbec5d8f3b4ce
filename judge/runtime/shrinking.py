"""What the controller and the process that shrinks a problem leave for each other."""

from msgspec import Struct

from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.problem.model import Problem

SHRINK_FILE, SIZES_FILE = ".shrink", ".sizes"


class Shrink(Struct, frozen=True):
    problem: Problem
    kind: DeviceKind
    room_bytes: int
