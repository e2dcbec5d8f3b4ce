"""How many of a multiprocessor's warps a launch can keep resident. It follows CUDA's occupancy calculator."""

import math
from dataclasses import dataclass

from kerneljudge.judge.profiling.messages import Multiprocessor

_WARP = 32
_SCHEDULERS = 4
_REGISTER_UNIT = 256


@dataclass(frozen=True)
class Occupancy:
    share: float
    limit: str


def occupancy(multiprocessor: Multiprocessor, threads: int, registers: int, shared_bytes: int) -> Occupancy:
    warps, most_warps = math.ceil(threads / _WARP), multiprocessor.threads // _WARP
    blocks = {"warps": most_warps // warps, "blocks": multiprocessor.blocks}
    if registers:
        for_one_warp = _round_up(registers * _WARP, _REGISTER_UNIT)
        blocks["registers"] = multiprocessor.registers // _SCHEDULERS // for_one_warp * _SCHEDULERS // warps
    if shared := shared_bytes + multiprocessor.reserved_shared_bytes:
        # The unit was halved with Ampere, which is also when the driver began to reserve some.
        unit = 128 if multiprocessor.reserved_shared_bytes else 256
        blocks["shared memory"] = multiprocessor.shared_bytes // _round_up(shared, unit)
    limit = min(blocks, key=blocks.__getitem__)
    return Occupancy(blocks[limit] * warps / most_warps, limit)


def _round_up(value: int, unit: int) -> int:
    return math.ceil(value / unit) * unit
