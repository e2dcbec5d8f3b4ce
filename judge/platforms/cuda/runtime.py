"""A GPU, as a confined process uses it."""

import contextlib
import ctypes
import threading
from collections.abc import Callable, Iterator

import torch

from kerneljudge.judge.device import Device
from kerneljudge.judge.platforms.cuda import driver_api, obstacles
from kerneljudge.judge.runtime.device_runtime import DeviceRuntime
from kerneljudge.judge.text import Text

# About 3 ms, in which the host queues the reference's launches.
QUEUEING_CYCLES = 5_000_000


class CudaRuntime(DeviceRuntime):
    def obstacle(self) -> Text | None:
        started = torch.cuda.is_available()
        return obstacles.obstacle(torch.__version__, torch.version.cuda, started, *obstacles.ask_driver())

    def warm_up(self, device: Device) -> None:
        if device.capability:
            # It needs no context, so it can go on while the driver makes one.
            threading.Thread(target=driver_api.compile_kernels, args=["sm_{}{}".format(*device.capability)]).start()

    def start(self) -> None:
        # Creates the context.
        torch.cuda.synchronize()

    def describe(self) -> dict[str, str]:
        return {"cuda": str(torch.version.cuda)}

    def admit_submission(self) -> None:
        # Extensions are linked without the driver, which a builder may lack.
        ctypes.CDLL("libcuda.so.1", ctypes.RTLD_GLOBAL)

    def synchronize(self) -> None:
        torch.cuda.synchronize()

    def create_shared(self, size: int) -> tuple[torch.Tensor, int]:
        return driver_api.create_shared(size)

    def open_shared(self, descriptor: int, size: int) -> torch.Tensor:
        return driver_api.open_shared(descriptor, size)

    @contextlib.contextmanager
    def peak_memory(self) -> Iterator[list[int]]:
        peak, before = [0], torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        yield peak
        peak[0] = torch.cuda.max_memory_allocated() - before

    def rough_time_us(self, work: Callable[[], object]) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(QUEUEING_CYCLES)
        start.record()
        work()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) * 1e3

    def spin(self, x: torch.Tensor, microseconds: int) -> torch.Tensor:
        y, stream = torch.empty_like(x), torch.cuda.current_stream().cuda_stream
        driver_api.launch("spin", y.data_ptr(), x.data_ptr(), microseconds * 1000, stream=stream)
        return y
