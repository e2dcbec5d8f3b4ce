"""The published peaks of the cards that we know, from `cards.toml`."""

import re
from dataclasses import replace
from functools import cache
from importlib.resources import files

import msgspec

from kerneljudge.judge.device import Device
from kerneljudge.judge.problem.roofline import Card

# A MIG slice has sevenths of the card's cores and eighths of its memory:
# https://docs.nvidia.com/datacenter/tesla/mig-user-guide/supported-mig-profiles.html
_CORE_SLICES = 7
_MEMORY_SLICES = 8
_DEVICE_NAME = re.compile(
    r"(?:NVIDIA |Tesla |GeForce )*(?P<card>.*?)(?: MIG (?P<profile>(?P<cores>\d)(?:c\.\d)?g\.(?P<memory>\d+)gb).*)?"
)


@cache
def cards() -> tuple[Card, ...]:
    text = files(__package__).joinpath("cards.toml").read_bytes()
    return msgspec.toml.decode(text, type=dict[str, tuple[Card, ...]])["cards"]


def find_card(device: Device) -> Card | None:
    """The entry for a device, cut down to its share if it is a MIG slice. A near name is another card."""
    name = _DEVICE_NAME.fullmatch(device.name)
    if name is None:
        return None
    for card in cards():
        if any(re.fullmatch(pattern, name["card"], re.IGNORECASE) for pattern in card.names):
            return _slice(card, name["profile"], int(name["cores"]), int(name["memory"])) if name["profile"] else card
    return None


def _slice(card: Card, profile: str, core_slices: int, memory_gb: int) -> Card:
    cores = core_slices / _CORE_SLICES
    memory = round(memory_gb / card.memory_gb * _MEMORY_SLICES) / _MEMORY_SLICES
    return replace(
        card,
        title=f"{card.title} MIG {profile}",
        memory_gb=memory_gb,
        gigabytes_per_second=card.gigabytes_per_second * memory,
        cache_mib=card.cache_mib * memory,
        dense={arithmetic: peak * cores for arithmetic, peak in card.dense.items()},
        sparse={arithmetic: peak * cores for arithmetic, peak in card.sparse.items()},
    )
