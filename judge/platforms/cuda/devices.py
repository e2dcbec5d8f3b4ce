"""The NVIDIA GPUs of this machine, found without starting CUDA."""

import os
import re
from contextlib import suppress

import pynvml

from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.sandbox.memory import machine_memory_bytes


def gpu_devices() -> list[Device]:
    """Whole GPUs and MIG slices, narrowed and ordered by CUDA_VISIBLE_DEVICES."""
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return []
    try:
        devices = [device for index in range(pynvml.nvmlDeviceGetCount()) for device in _devices_of(index)]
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


def if_told() -> suppress:
    """WSL2, virtual GPUs, GPUs that share the host's memory and some containers each withhold some readings."""
    return suppress(pynvml.NVMLError_NotSupported, pynvml.NVMLError_NoPermission)


def _devices_of(index: int) -> list[Device]:
    """Nothing for a card that has fallen off the bus or is closed to us, so that the others can still be used."""
    try:
        card = pynvml.nvmlDeviceGetHandleByIndex(index)
        return [_describe(card, part) for part in _mig_slices(card) or [card]]
    except pynvml.NVMLError:
        return []


def _mig_slices(card: object) -> list[object]:
    slices, places = [], 0
    with if_told():
        places = pynvml.nvmlDeviceGetMaxMigDeviceCount(card)
    for index in range(places):
        try:
            slices.append(pynvml.nvmlDeviceGetMigDeviceHandleByIndex(card, index))
        except (pynvml.NVMLError_NotFound, pynvml.NVMLError_NotSupported):
            continue
    return slices


def _describe(card: object, part: object) -> Device:
    major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(card)
    # A GPU with no memory figure, such as DGX Spark's, uses the host's. WSL2 has no /dev/nvidiaN.
    memory_bytes, node = machine_memory_bytes(), None
    with if_told():
        memory_bytes = pynvml.nvmlDeviceGetMemoryInfo(part).total
    with if_told():
        node = pynvml.nvmlDeviceGetMinorNumber(card)
    return Device(
        kind=DeviceKind.CUDA,
        name=pynvml.nvmlDeviceGetName(part),
        memory_bytes=memory_bytes,
        capability=(major, minor),
        uuid=pynvml.nvmlDeviceGetUUID(part),
        minor=node,
        driver=pynvml.nvmlSystemGetDriverVersion(),
    )
