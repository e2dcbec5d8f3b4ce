"""A container can lose its GPU, and only a new container gets it back.

The NVIDIA Container Toolkit's hook opens the device nodes to a container behind the runtime's back. The next update of
the container's cgroup, such as by `systemctl daemon-reload` or the kubelet's static CPU manager, closes them again.
Descriptors that are open keep working, so NVML in a running worker notices nothing.
"""

import os
from collections.abc import Iterable

from kerneljudge.judge.device import Device


class DeviceNodes:
    """Those that the devices need, and that could be opened at the start."""

    def __init__(self, devices: Iterable[Device]) -> None:
        needed = {node for device in devices for node in device.platform.grants(device).device_files}
        self._nodes = sorted(filter(_can_open, needed))

    def loss(self) -> str | None:
        closed = [node for node in self._nodes if not _can_open(node)]
        return f"This worker can no longer open {', '.join(closed)}. It exits, to be started again." if closed else None


def _can_open(node: str) -> bool:
    """The kernel asks the cgroup here too, and the driver is not disturbed."""
    return os.access(node, os.R_OK | os.W_OK)
