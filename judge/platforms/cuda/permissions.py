"""What a sandbox must allow so that CUDA works in it."""

import shutil
import subprocess
from pathlib import Path

import pynvml

from kerneljudge.judge.device import Device, Grants

_GPU_PROC = "devices modules driver/nvidia driver/nvidia-uvm driver/nvidia-caps driver/nvidia-nvswitch"
_GPU_SYSTEM = ("/sys/bus/pci", "/sys/devices", "/sys/module", "/etc/nvidia")
# The driver's requests are of type 'F'. Those of nvidia-uvm are plain numbers: below 256, and 2047.
_NVIDIA_IOCTL_TYPES = (ord("F"), 0, 7)
# WSL2 has one node for all GPUs, with requests of its own.
_WSL_NODE, _WSL_IOCTL_TYPE = "dxg", 0x47
_DEV, _CAPABILITIES = Path("/dev"), Path("/proc/driver/nvidia/capabilities")


def grants_for(gpu: Device) -> Grants:
    return Grants(
        readable=_GPU_SYSTEM,
        device_files=tuple(_gpu_nodes(gpu)),
        proc=tuple(_GPU_PROC.split()),
        ioctl_types=(*_NVIDIA_IOCTL_TYPES, *([_WSL_IOCTL_TYPE] if (_DEV / _WSL_NODE).exists() else [])),
        environment={"CUDA_VISIBLE_DEVICES": gpu.uuid or ""},
    )


def _gpu_nodes(gpu: Device) -> list[str]:
    if not (_DEV / "nvidia-uvm").exists() and (helper := shutil.which("nvidia-modprobe")):
        # CUDA runs this setuid helper the first time that it starts after a boot, which it cannot do in a sandbox.
        subprocess.run([helper, "--unified-memory", "--create-nvidia-device-file=0"], check=False)
    names = [f"nvidia{gpu.minor}", "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", _WSL_NODE]
    if str(gpu.uuid).startswith("MIG-"):
        names += _slice_nodes(gpu)
    return [str(_DEV / name) for name in names if (_DEV / name).exists()]


def _slice_nodes(gpu: Device) -> list[str]:
    """A slice is opened through the `access` capabilities of its own GPU instance and compute instance."""
    pynvml.nvmlInit()
    part = pynvml.nvmlDeviceGetHandleByUUID(gpu.uuid)
    instance = _CAPABILITIES / f"gpu{gpu.minor}/mig/gi{pynvml.nvmlDeviceGetGpuInstanceId(part)}"
    files = (instance / "access", instance / f"ci{pynvml.nvmlDeviceGetComputeInstanceId(part)}/access")
    # The first line of each is "DeviceFileMinor: N".
    return [f"nvidia-caps/nvidia-cap{file.read_text().split()[1]}" for file in files if file.exists()]
