"""What a sandbox must allow so that CUDA works in it."""

import shutil
import subprocess
from pathlib import Path

from kerneljudge.judge.device import Device, Grants

_GPU_PROC = "devices modules driver/nvidia driver/nvidia-uvm driver/nvidia-caps driver/nvidia-nvswitch"
_GPU_SYSTEM = ("/sys/bus/pci", "/sys/devices", "/sys/module", "/etc/nvidia")
# The driver's requests are of type 'F'. Those of nvidia-uvm are plain numbers: below 256, and 2047.
_NVIDIA_IOCTL_TYPES = (ord("F"), 0, 7)


def grants_for(gpu: Device) -> Grants:
    return Grants(
        readable=_GPU_SYSTEM,
        device_files=tuple(_gpu_nodes(gpu)),
        proc=tuple(_GPU_PROC.split()),
        ioctl_types=_NVIDIA_IOCTL_TYPES,
        environment={"CUDA_VISIBLE_DEVICES": gpu.uuid or ""},
    )


def _gpu_nodes(gpu: Device) -> list[str]:
    if not Path("/dev/nvidia-uvm").exists() and (helper := shutil.which("nvidia-modprobe")):
        # CUDA runs this setuid helper the first time that it starts after a boot, which it cannot do in a sandbox.
        subprocess.run([helper, "--unified-memory", "--create-nvidia-device-file=0"], check=False)
    nodes = [
        Path("/dev", name) for name in (f"nvidia{gpu.minor}", "nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "dxg")
    ]
    if str(gpu.uuid).startswith("MIG-"):
        # A slice is opened through the `access` capabilities of its card's instances.
        for capability in Path(f"/proc/driver/nvidia/capabilities/gpu{gpu.minor}/mig").rglob("access"):
            nodes.append(Path(f"/dev/nvidia-caps/nvidia-cap{capability.read_text().split()[1]}"))
    return [str(node) for node in nodes if node.exists()]
