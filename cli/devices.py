"""Which devices judge a file on this machine."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from kerneljudge.judge import Submission, SubmissionError
from kerneljudge.judge.device import Device, find_device, find_devices, platform_names, read_device_name
from kerneljudge.judge.platforms.emulated import PLATFORM, has_gpu_kernels
from kerneljudge.judge.text import Text, say


class DeviceName(click.Choice[str]):
    """A platform, one of its devices as `cuda:1`, or one of the `other` words."""

    def __init__(self, *other: str) -> None:
        super().__init__([*platform_names(), "cuda:N", *other])
        self._other = other

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            if value not in self._other:
                read_device_name(value)
        except ValueError:
            self.fail(self.get_invalid_choice_message(value, ctx), param, ctx)
        return value


def device_for(named: str | None, submission: str | Path) -> Device:
    """With none named and no GPU, CUDA and Triton go to the emulator."""
    device = find_device(named)
    if named or device.platform.is_gpu:
        return device
    try:
        files = Submission.read(submission).files()
    except SubmissionError:
        # Judging it says what is wrong.
        return device
    return find_device(PLATFORM.name) if has_gpu_kernels(files) else device


def devices_for_batch(named: str | None, warn: Callable[[Text], None]) -> Callable[[Path], Sequence[Device]]:
    found = find_devices(named)
    if not found[0].platform.is_gpu:
        return lambda submission: [device_for(named, submission)]
    gpus = usable_gpus([device for device in found if device.platform is found[0].platform], warn)
    return lambda _: gpus


def usable_gpus(gpus: Sequence[Device], warn: Callable[[Text], None]) -> list[Device]:
    """The idle ones of one board, since times on two boards cannot be compared. If none is idle, the first."""
    if len(gpus) == 1:
        return list(gpus)
    with ThreadPoolExecutor(len(gpus)) as pool:
        complaints = list(pool.map(lambda gpu: gpu.platform.complaint(gpu), gpus))
    idle = [gpu for gpu, complaint in zip(gpus, complaints, strict=True) if not complaint]
    chosen = [gpu for gpu in idle if gpu.board == idle[0].board] or [gpus[0]]
    for number, (gpu, complaint) in enumerate(zip(gpus, complaints, strict=True)):
        name = f"{gpu.platform.name}:{number}"
        if gpu in chosen:
            continue
        if complaint:
            warn(say("$device is left out, since it is in use or throttled.", device=name))
        else:
            warn(say("$device is left out, since it is no $model.", device=name, model=chosen[0].name))
    return chosen
