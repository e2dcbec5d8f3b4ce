"""Machines unlike the one that the judge was built on, behind stand-ins for NVML, /dev and nvidia-smi."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pynvml
import pytest

from kerneljudge.judge.platforms.cuda import devices, health, permissions
from kerneljudge.judge.sandbox.memory import machine_memory_bytes
from tests.services import Process

MIB = 1 << 20
UNSUPPORTED = pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)
IDLE_H100 = {
    "nvmlInit": None,
    "nvmlShutdown": None,
    "nvmlSystemGetDriverVersion": "580.65",
    "nvmlDeviceGetCount": 1,
    "nvmlDeviceGetHandleByIndex": "card",
    "nvmlDeviceGetHandleByUUID": "card",
    "nvmlDeviceGetMaxMigDeviceCount": UNSUPPORTED,
    "nvmlDeviceGetCudaComputeCapability": (9, 0),
    "nvmlDeviceGetName": "NVIDIA H100 80GB HBM3",
    "nvmlDeviceGetUUID": "GPU-1",
    "nvmlDeviceGetMinorNumber": 3,
    "nvmlDeviceGetMemoryInfo": SimpleNamespace(total=80 << 30, used=MIB),
    "nvmlDeviceGetComputeRunningProcesses": [],
    "nvmlDeviceGetCurrentClocksEventReasons": 0,
    "nvmlDeviceGetDisplayActive": 0,
}


@pytest.fixture
def nvml(monkeypatch):
    """Sets what each call answers or raises."""

    def answer(**changes):
        for name, value in changes.items():

            def call(*arguments, value=value):
                if isinstance(value, Exception):
                    raise value
                return value(*arguments) if callable(value) else value

            monkeypatch.setattr(pynvml, name, call)

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(health, "SETTLING_SECONDS", 0)
    answer(**IDLE_H100)
    return answer


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    monkeypatch.setattr(permissions, "_DEV", tmp_path)
    monkeypatch.setattr(permissions, "_CAPABILITIES", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))

    def make(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)

    return make


def granted(device):
    return {Path(file).name for file in permissions.grants_for(device).device_files}


def test_the_installed_binding_has_every_name_that_we_use():
    sources = (file.read_text() for file in Path(devices.__file__).parent.rglob("*.py"))
    used = {name for source in sources for name in re.findall(r"pynvml\.(\w+)", source)}
    assert used and [name for name in used if not hasattr(pynvml, name)] == []


def test_wsl2_has_no_minor_number_and_requests_of_its_own(nvml, nodes):
    assert 0x47 not in permissions.grants_for(*devices.gpu_devices()).ioctl_types
    nvml(nvmlDeviceGetMinorNumber=UNSUPPORTED, nvmlDeviceGetComputeRunningProcesses=UNSUPPORTED)
    nodes({"dxg": ""})
    (gpu,) = devices.gpu_devices()
    assert (gpu.minor, granted(gpu), health.Gpu(gpu.uuid).complaint()) == (None, {"dxg"}, None)
    assert 0x47 in permissions.grants_for(gpu).ioctl_types


def test_a_gpu_with_no_memory_figure_has_the_hosts(nvml):
    nvml(nvmlDeviceGetMemoryInfo=UNSUPPORTED)
    (gpu,) = devices.gpu_devices()
    assert (gpu.memory_bytes, health.Gpu(gpu.uuid).complaint()) == (machine_memory_bytes(), None)


def test_a_lost_card_does_not_hide_the_others(nvml):
    def handle(index):
        if index == 0:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST)
        return f"GPU-{index}"

    nvml(nvmlDeviceGetCount=2, nvmlDeviceGetHandleByIndex=handle, nvmlDeviceGetUUID=str)
    assert [gpu.uuid for gpu in devices.gpu_devices()] == ["GPU-1"]


def test_a_slice_gets_only_its_own_access_nodes(nvml, nodes):
    nvml(nvmlDeviceGetUUID="MIG-1", nvmlDeviceGetGpuInstanceId=2, nvmlDeviceGetComputeInstanceId=0)
    for number, instance in enumerate(("gi1", "gi1/ci0", "gi2", "gi2/ci0", "gi2/ci1")):
        nodes({f"gpu3/mig/{instance}/access": f"DeviceFileMinor: {number}\n", f"nvidia-caps/nvidia-cap{number}": ""})
    nodes({"nvidia0": "", "nvidia3": ""})
    assert granted(*devices.gpu_devices()) == {"nvidia3", "nvidia-cap2", "nvidia-cap3"}


@pytest.mark.parametrize(
    ("in_container", "used", "desktop", "seen"),
    [(True, 520, 0, True), (True, 40, 0, False), (True, 520, 1, False), (False, 520, 0, False)],
)
def test_a_program_outside_the_container_is_seen_by_its_memory(nvml, monkeypatch, in_container, used, desktop, seen):
    monkeypatch.setattr(health, "_in_own_pid_namespace", lambda: in_container)
    nvml(nvmlDeviceGetMemoryInfo=SimpleNamespace(used=used * MIB), nvmlDeviceGetDisplayActive=desktop)
    complaint = health.Gpu("GPU-1").complaint()
    assert "it holds 520 MiB" in str(complaint) if seen else complaint is None


def test_a_change_of_clock_is_no_throttling_and_a_silent_driver_is_named(nvml):
    nvml(nvmlDeviceGetCurrentClocksEventReasons=pynvml.nvmlClocksEventReasonHwSlowdown)
    assert health.Gpu("GPU-1").complaint() is None
    nvml(nvmlInit=pynvml.NVMLError(pynvml.NVML_ERROR_UNKNOWN))
    assert "does not answer" in str(health.Gpu("GPU-1").complaint())


@pytest.mark.parametrize(
    ("gpus", "nvcc", "build"),
    [
        (None, "13.0", "cpu"),
        ("470.82.01, 7.5", None, "cpu"),
        ("550.54.15, 8.9\n550.54.15, 8.9", None, "cu126"),
        ("570.86.10, 12.0", "12.8", "cu128"),
        ("580.65.06, 9.0", "12.4", "cu126"),
        ("580.65.06, 9.0", "13.0", ""),
        ("591.44, 12.0", None, ""),
    ],
)
def test_the_scripts_choose_a_torch_that_fits_the_driver(gpus, nvcc, build):
    script = f"""
        set -euo pipefail
        source {Path(__file__).parents[2]}/scripts/environment.sh
        nvidia-smi() {{ {f"echo '{gpus}'" if gpus else "echo No devices were found; return 6"}; }}
        nvcc() {{ {f"echo 'Cuda compilation tools, release {nvcc}, V{nvcc}.1'" if nvcc else "return 127"}; }}
        torch_build
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == build


@pytest.mark.gpu
def test_a_real_idle_gpu_holds_less_than_a_context_does(monkeypatch):
    monkeypatch.setattr(health, "_in_own_pid_namespace", lambda: True)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetComputeRunningProcesses", lambda _: [])
    gpu = health.Gpu(devices.gpu_devices()[0].uuid)
    assert gpu.complaint() is None
    occupy = "import time, torch; torch.ones(1, device='cuda'); print('there', flush=True); time.sleep(600)"
    with Process([sys.executable, "-c", occupy]) as foreigner:
        foreigner.wait_for_output("there")
        assert "from outside this container" in str(gpu.complaint())
    assert gpu.complaint() is None
