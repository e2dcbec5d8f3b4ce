"""How close a time comes to what the device could do at best."""

from dataclasses import dataclass, field

from kerneljudge.judge.device import Device
from kerneljudge.judge.problem.model import Arithmetic, Precision
from kerneljudge.judge.result import Throughput


@dataclass(frozen=True, kw_only=True)
class Card:
    """The published peaks of a device."""

    title: str
    names: tuple[str, ...]
    memory_gb: float
    gigabytes_per_second: float
    cache_mib: float
    dense: dict[Arithmetic, float]
    sparse: dict[Arithmetic, float] = field(default_factory=dict)
    sources: tuple[str, ...]
    unchecked: str = ""


@dataclass(frozen=True, kw_only=True)
class Ceilings:
    """Rates measured on the device itself, for where the catalogue has none."""

    # Bytes read plus bytes written, by a copy far larger than the cache.
    gigabytes_per_second: float
    # A large dense matrix product in the problem's arithmetic.
    teraflops: float | None = None


def needs_measuring(device: Device, arithmetic: Arithmetic | Precision | None, *, sparse: bool = False) -> bool:
    return _card(device) is None or (
        arithmetic not in (None, Precision.EXACT) and _published_teraflops(device, arithmetic, sparse) is None
    )


def throughput(
    device: Device,
    arithmetic: Arithmetic | Precision | None,
    bytes: int,
    flops: int | None,
    time_us: float,
    measured: Ceilings | None = None,
    *,
    sparse: bool = False,
) -> Throughput:
    """The rates achieved, and their share of the ceiling that binds. A published peak goes before a measured one."""
    card = _card(device)
    bandwidth = card.gigabytes_per_second if card else measured.gigabytes_per_second if measured else None
    peak = _published_teraflops(device, arithmetic, sparse)
    if peak is None and measured and measured.teraflops:
        # Sparse tensor cores do twice the dense rate that was measured.
        peak = measured.teraflops * (2 if sparse and device.capability and device.capability >= (8, 0) else 1)
    gigabytes_per_second = bytes / time_us / 1e3
    teraflops = flops / time_us / 1e6 if flops else None
    shares = {}
    if bandwidth:
        shares["memory"] = gigabytes_per_second / bandwidth
    if teraflops and peak:
        shares["compute"] = teraflops / peak
    return Throughput(
        gigabytes_per_second=gigabytes_per_second,
        teraflops=teraflops,
        bound=max(shares, key=shares.__getitem__, default=None),
        speed_of_light=max(shares.values(), default=None),
        peak_gigabytes_per_second=bandwidth,
        peak_teraflops=peak if teraflops else None,
    )


def _published_teraflops(device: Device, arithmetic: Arithmetic | Precision | None, sparse: bool) -> float | None:
    card = _card(device)
    if card is None or arithmetic is None or arithmetic is Precision.EXACT:
        return None
    return (card.dense | card.sparse if sparse else card.dense).get(Arithmetic(arithmetic))


def _card(device: Device) -> Card | None:
    card: Card | None = device.platform.published_peaks(device)
    return card
