"""The names of `judge.catalogue`."""

from kerneljudge.judge.device import Device
from kerneljudge.judge.files import MIB
from kerneljudge.judge.platforms.cuda.cards import cards, find_card
from kerneljudge.judge.problem.roofline import Card, Ceilings, needs_measuring, throughput

__all__ = ["Card", "Ceilings", "cards", "find_card", "floor_us", "needs_measuring", "throughput"]

# Board makers clock memory above the reference design, and a false floor would cost an honest entry its rank.
_OVERCLOCK = 1.25


def floor_us(device: Device, bytes: int) -> float | None:
    """A time that nothing which moves these bytes can beat, or None for an unknown card.

    A cache's worth of output need never reach memory. FLOPs give no floor, as a better algorithm may do fewer.
    """
    card = find_card(device)
    if card is None:
        return None
    return max(0.0, bytes - card.cache_mib * MIB) / (card.gigabytes_per_second * _OVERCLOCK * 1e3)
