"""NVIDIA GPUs. No other folder uses their driver, their management library or their tools."""

from kerneljudge.judge.device import ClockNoise, Device, DeviceKind, Grants, Parts, Platform
from kerneljudge.judge.platforms.cuda import cards, devices, health, pcie, permissions
from kerneljudge.judge.problem.roofline import Card
from kerneljudge.judge.text import Text, say

# The driver takes milliseconds to make each queue of a context, and again to let go of it. It makes 16 by default.
PLAYER_ENVIRONMENT = {"CUDA_DEVICE_MAX_COPY_CONNECTIONS": "1"}
UNTIMED_ENVIRONMENT = {"CUDA_DEVICE_MAX_CONNECTIONS": "2"}
REFEREE_ENVIRONMENT = PLAYER_ENVIRONMENT | {
    "CUDA_DEVICE_MAX_CONNECTIONS": "1",
    # A small tensor that is cut from a freed one of many gigabytes would keep all of it from the players.
    "PYTORCH_ALLOC_CONF": "max_split_size_mb:512",
}
# Twice the deviation that a GPU's context switches add to each sample.
GPU_JITTER_US = 1.5


class CudaPlatform(Platform):
    name = "cuda"
    kind = DeviceKind.CUDA
    is_gpu = True
    noise = ClockNoise(run_error_us=0.3, jitter_us=GPU_JITTER_US, shortest_us=20.0)
    # One spin is inside a time slice, and one is not.
    self_test_us = (0, 100, 3000)
    referee_environment = REFEREE_ENVIRONMENT
    player_environment = PLAYER_ENVIRONMENT
    untimed_environment = UNTIMED_ENVIRONMENT
    absence = say("No NVIDIA GPU is visible on this machine. C++ and PyTorch files run with --device cpu.")
    parts = Parts(
        runtime=f"{__name__}.runtime:CudaRuntime",
        schedule=f"{__name__}.schedule:GpuSchedule",
        caller=f"{__name__}.caller:GpuCaller",
        target=f"{__name__}.nvcc:NvccTarget",
        imitation=f"{__name__}.imitation:imitate_gpu",
        tracer=f"{__name__}.profiling.tracer:CudaTracer",
        profiler=f"{__name__}.profiling.profiler:CudaProfiler",
    )

    def find_devices(self) -> list[Device]:
        return devices.gpu_devices()

    def board(self, device: Device) -> str:
        return devices.board_name(device)

    def grants(self, device: Device) -> Grants:
        return permissions.grants_for(device)

    def published_peaks(self, device: Device) -> Card | None:
        return cards.find_card(device)

    def sent_bytes(self, device: Device) -> int | None:
        return pcie.count_sent_bytes(device)

    def complaint(self, device: Device, own_processes: int = 0) -> Text | None:
        return health.Gpu(device.uuid, own_processes).complaint() if device.uuid else None


PLATFORM = CudaPlatform()
