"""The card's own count of the bytes that it has sent to the host. No process can write to it."""

import functools
from contextlib import suppress

import pynvml

from kerneljudge.judge.device import Device


def count_sent_bytes(device: Device) -> int | None:
    """It wraps at 32 bits. None where the driver keeps no count, or one for all slices of a card."""
    if not device.uuid or device.uuid.startswith("MIG-"):
        return None
    with suppress(pynvml.NVMLError):
        (field,) = pynvml.nvmlDeviceGetFieldValues(_card(device.uuid), [pynvml.NVML_FI_DEV_PCIE_COUNT_TX_BYTES])
        if field.nvmlReturn == pynvml.NVML_SUCCESS:
            return int(field.value.uiVal)
    return None


@functools.cache
def _card(uuid: str) -> object:
    pynvml.nvmlInit()
    return pynvml.nvmlDeviceGetHandleByUUID(uuid)
