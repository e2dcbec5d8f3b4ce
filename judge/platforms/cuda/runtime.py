"""A GPU, as a confined process uses it."""

import contextlib
import ctypes
import struct
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

from kerneljudge.judge.device import Device
from kerneljudge.judge.platforms.cuda import driver_api, obstacles
from kerneljudge.judge.platforms.cuda.waits import load_support
from kerneljudge.judge.runtime.device_runtime import DeviceRuntime
from kerneljudge.judge.text import Text

# About 3 ms, in which the host queues the reference's launches.
QUEUEING_CYCLES = 5_000_000
IDLE_SECONDS = 0.05
# A little stays cached, since the driver takes milliseconds for each piece.
CACHED_BYTES = 1 << 30
# In the order of `load` in kernels.cu.
FLOAT_TYPES = (torch.float64, torch.float32, torch.float16, torch.bfloat16)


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
        load_support(Path.cwd())

    def synchronize(self) -> None:
        torch.cuda.synchronize()

    def sleep_in_waits(self) -> None:
        driver_api.sleep_in_waits()

    def create_shared(self, size: int) -> tuple[torch.Tensor, int]:
        return driver_api.create_shared(size)

    def open_shared(self, descriptor: int, size: int) -> torch.Tensor:
        return driver_api.open_shared(descriptor, size)

    def close_shared(self, memory: torch.Tensor) -> None:
        driver_api.close_shared(memory)

    def is_idle(self) -> bool:
        # Not a wait, since the stream may be held for a player that has died.
        deadline = time.monotonic() + IDLE_SECONDS
        with contextlib.suppress(RuntimeError):
            while time.monotonic() < deadline:
                if torch.cuda.current_stream().query():
                    return True
        return False

    def failed_allocations(self) -> int:
        return int(torch.cuda.memory_stats().get("num_ooms", 0))

    def trim(self) -> None:
        if torch.cuda.memory_reserved() - torch.cuda.memory_allocated() > CACHED_BYTES:
            torch.cuda.empty_cache()

    def error_figures(
        self, got: torch.Tensor, reference: torch.Tensor, truth: torch.Tensor, scale: float, rtol: float
    ) -> list[float] | None:
        tensors = got, reference, truth
        if not got.numel() or not all(each.dtype in FLOAT_TYPES and each.is_contiguous() for each in tensors):
            return None
        figures = torch.zeros(6, dtype=torch.float64, device="cuda")
        operands = [number for each in tensors for number in (each.data_ptr(), FLOAT_TYPES.index(each.dtype))]
        settings = struct.unpack("2Q", struct.pack("2d", scale, rtol))
        blocks = min(-(-got.numel() // 2048), 8 * torch.cuda.get_device_properties(0).multi_processor_count)
        driver_api.launch("errors", figures.data_ptr(), *operands, got.numel(), *settings, blocks=blocks, threads=256)
        return figures.tolist()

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
