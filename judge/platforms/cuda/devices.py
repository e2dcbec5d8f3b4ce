"""The NVIDIA GPUs of this machine, found without starting CUDA."""

import os
import re

import pynvml

from kerneljudge.judge.device import Device, DeviceKind


def gpu_devices() -> list[Device]:
    """Whole GPUs and MIG slices, narrowed and ordered by CUDA_VISIBLE_DEVICES."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return []
    try:
        cards = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
        devices = [_describe(card, part) for card in cards for part in _mig_slices(card) or [card]]
    finally:
        pynvml.nvmlShutdown()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is None:
        return devices
    return [
        device
        for wanted in filter(None, map(str.strip, visible.split(",")))
        for index, device in enumerate(devices)
        if wanted == str(index) or str(device.uuid).startswith(wanted)
    ]


def board_name(device: Device) -> str:
    name = re.sub(r"^(nvidia|tesla|geforce|\s)+", "", device.name.lower())
    return re.sub(r"[^a-z0-9.]+", "-", name.replace("h100 80gb hbm3", "h100-sxm")).strip("-")


def _mig_slices(card: object) -> list[object]:
    slices = []
    try:
        places = pynvml.nvmlDeviceGetMaxMigDeviceCount(card)
    except pynvml.NVMLError_NotSupported:
        return []
    for index in range(places):
        try:
            slices.append(pynvml.nvmlDeviceGetMigDeviceHandleByIndex(card, index))
        except (pynvml.NVMLError_NotFound, pynvml.NVMLError_NotSupported):
            continue
    return slices


def _describe(card: object, part: object) -> Device:
    major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(card)
    return Device(
        kind=DeviceKind.CUDA,
        name=pynvml.nvmlDeviceGetName(part),
        memory_bytes=pynvml.nvmlDeviceGetMemoryInfo(part).total,
        capability=(major, minor),
        uuid=pynvml.nvmlDeviceGetUUID(part),
        minor=pynvml.nvmlDeviceGetMinorNumber(card),
        driver=pynvml.nvmlSystemGetDriverVersion(),
    )
