"""Devices, and `Platform`: what the judge needs from a kind of device. Each folder in `platforms/` is one."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules, resolve_name
from typing import Any, ClassVar

from kerneljudge.judge.text import Text, say


class DeviceKind(StrEnum):
    """The torch device that holds the tensors. It also chooses which of a problem's sizes are used."""

    CPU = "cpu"
    CUDA = "cuda"


class NoDeviceError(Exception):
    pass


@dataclass(frozen=True, kw_only=True)
class Device:
    """Plain data, so that a builder with no GPU can build for a runner's device."""

    kind: DeviceKind
    name: str
    memory_bytes: int
    capability: tuple[int, int] | None = None
    uuid: str | None = None
    # The N of /dev/nvidiaN.
    minor: int | None = None
    driver: str | None = None
    # None: the platform that has the name of `kind`.
    platform_name: str | None = None
    # The name and version of each language that its runner has, as a worker reports them. Empty if unknown.
    languages: tuple[tuple[str, str], ...] = ()

    @property
    def platform(self) -> "Platform":
        return platform_named(self.platform_name or self.kind)

    @property
    def board(self) -> str:
        """The name under which times on this kind of device are compared, such as `h100-sxm` or `rtx-4090`."""
        return self.platform.board(self)


@dataclass(frozen=True, kw_only=True)
class ClockNoise:
    # The deviation between whole runs, which the samples of one run do not show.
    run_error_us: float = 0.0
    # Twice the deviation that the clock adds to each sample.
    jitter_us: float = 0.0
    # Below this, the clock's own error is over 1%.
    shortest_us: float


@dataclass(frozen=True, kw_only=True)
class Grants:
    """What a sandbox must allow so that the code in it can use a device."""

    readable: tuple[str, ...] = ()
    device_files: tuple[str, ...] = ()
    # Below /proc.
    proc: tuple[str, ...] = ()
    ioctl_types: tuple[int, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Parts:
    """A platform's other parts, each as `module:name`. Most need torch, so each is imported on first use."""

    # A `runtime.device_runtime.DeviceRuntime`: memory and synchronization, in every confined process.
    runtime: str
    # A `referee.schedule.Schedule`: the referee's side of the clock.
    schedule: str
    # A `player.caller.Caller`: the player's side of the clock.
    caller: str
    # A `builder.compiling.target.Target`: how CUDA sources are compiled for it.
    target: str
    # A context manager, given the device, inside which a builder's dry run takes its machine for that device.
    imitation: str
    # A `profiling.tracing.Tracer` records what ran, and a `profiling.profiler.Profiler` explains the record.
    tracer: str
    profiler: str


class Platform(ABC):
    """All of this works without torch."""

    name: ClassVar[str]
    kind: ClassVar[DeviceKind]
    is_gpu: ClassVar[bool]
    # Whether its devices are used only when they are asked for by name.
    on_request: ClassVar[bool] = False
    # Whether it only imitates a device. It then checks answers, and never gives a time or a rank.
    emulates: ClassVar[bool] = False
    noise: ClassVar[ClockNoise]
    parts: ClassVar[Parts]
    # The work of known length for the self-test. 0 is the control kernel, a fixed amount of real work.
    self_test_us: ClassVar[tuple[int, ...]]
    # For the fork server, the referee and the players.
    environment: ClassVar[Mapping[str, str]] = {}
    referee_environment: ClassVar[Mapping[str, str]] = {}
    player_environment: ClassVar[Mapping[str, str]] = {}
    # For a player that is not timed, on top of that.
    untimed_environment: ClassVar[Mapping[str, str]] = {}
    # What a user is told who asks for this platform on a machine that has no such device.
    absence: ClassVar[Text | str] = ""

    @abstractmethod
    def find_devices(self) -> list[Device]: ...

    def board(self, device: Device) -> str:
        return self.name

    def grants(self, device: Device) -> Grants:
        return Grants()

    def published_peaks(self, device: Device) -> Any:
        """Its `problem.roofline.Card`, or None if its rates must be measured."""
        return None

    def sent_bytes(self, device: Device) -> int | None:
        """The device's own count of what it has sent to the host, if it keeps one."""
        return None

    def complaint(self, device: Device, own_processes: int = 0) -> Text | None:
        """Why an idle device is not fit for timing. So many processes of the judge's own may be resting on it."""
        return None

    def load(self, part: str) -> Any:
        return resolve_name(getattr(self.parts, part))


@cache
def platform_named(name: str) -> Platform:
    platform: Platform = import_module(f"{__package__}.platforms.{name}").PLATFORM
    return platform


@cache
def platform_names() -> tuple[str, ...]:
    return tuple(module.name for module in iter_modules([str(Path(__file__).with_name("platforms"))]))


def find_devices(platform: str | None = None) -> list[Device]:
    """Those of one platform, or else all, with the GPUs first. `cuda:1` is the second of `cuda`, and no other."""
    if platform is None:
        usual = (each for each in map(platform_named, platform_names()) if not each.on_request)
        return [device for each in sorted(usual, key=lambda each: not each.is_gpu) for device in each.find_devices()]
    name, number = read_device_name(platform)
    if not (devices := platform_named(name).find_devices()):
        raise NoDeviceError(platform_named(name).absence)
    if number is not None and number >= len(devices):
        known = ", ".join(f"{name}:{index} ({device.name})" for index, device in enumerate(devices))
        raise NoDeviceError(say("There is no device $name. This machine has $known.", name=platform, known=known))
    return devices if number is None else [devices[number]]


def read_device_name(text: str) -> tuple[str, int | None]:
    """The platform, and the device's number if there is one."""
    found = re.fullmatch(r"(\w+)(?::([0-9]{1,4}))?", text)
    if not (found and found[1] in platform_names()):
        raise ValueError(f"{text!r} is not a kind of device; choose from {', '.join(platform_names())}, or cuda:N")
    return found[1], int(found[2]) if found[2] else None


def find_device(kind: DeviceKind | str | None = None) -> Device:
    """The first device of a platform. With none named: the GPU if there is one."""
    return find_devices(kind)[0]
