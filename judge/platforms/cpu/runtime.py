"""The processor, as a confined process uses it. Code that needs a GPU is refused with a clear message."""

import ctypes
import fcntl
import mmap
import os
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NoReturn

import torch

from kerneljudge.judge import languages
from kerneljudge.judge.device import Device
from kerneljudge.judge.runtime.device_runtime import DeviceRuntime
from kerneljudge.judge.runtime.loading.errors import NO_GPU, BuildFailed, MissingGpuPackage

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


class CpuRuntime(DeviceRuntime):
    def start(self) -> None:
        # Keep freed memory. Else each large tensor is mapped anew, and its page faults take longer than most kernels.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_MAX, 0)
        libc.mallopt(M_TRIM_THRESHOLD, 1 << 30)

    def describe(self) -> dict[str, str]:
        return {"threads": str(torch.get_num_threads())}

    def admit_submission(self) -> None:
        vars(torch.cuda)["_lazy_init"] = _refuse_cuda
        sys.meta_path.insert(0, _NoGpuPackages())

    def synchronize(self) -> None:
        pass

    def create_shared(self, size: int) -> tuple[torch.Tensor, int]:
        descriptor = os.memfd_create("buffer", os.MFD_ALLOW_SEALING)
        os.ftruncate(descriptor, size)
        fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL)
        return self.open_shared(descriptor, size), descriptor

    def open_shared(self, descriptor: int, size: int) -> torch.Tensor:
        return torch.frombuffer(mmap.mmap(descriptor, size), dtype=torch.uint8)

    def trim(self) -> None:
        ctypes.CDLL(None).malloc_trim(0)

    def peak_memory(self) -> AbstractContextManager[list[int]]:
        return nullcontext([0])

    def rough_time_us(self, work: Callable[[], object]) -> float:
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) * 1e6

    def spin(self, x: torch.Tensor, microseconds: int) -> torch.Tensor:
        end = time.perf_counter() + microseconds / 1e6
        while time.perf_counter() < end:
            pass
        return -x


def imitate_cpu(device: Device) -> AbstractContextManager[None]:
    CpuRuntime().admit_submission()
    return nullcontext()


def _refuse_cuda() -> NoReturn:
    raise BuildFailed(NO_GPU.verdict, NO_GPU.text)


class _NoGpuPackages:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name not in languages.gpu_packages():
            return
        # Torch's own imports of these packages go ahead, and so does `importlib.util.find_spec`, which must not raise.
        callers = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe(2)))
        importing = next(callers).co_name == "_find_and_load_unlocked"
        importer = next(code.co_filename for code in callers if not code.co_filename.startswith("<frozen"))
        if importing and not importer.startswith(torch.__path__[0]):
            raise MissingGpuPackage(NO_GPU.verdict, NO_GPU.text)
