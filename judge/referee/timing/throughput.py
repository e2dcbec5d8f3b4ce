"""Each timed case's rates, against the catalogue's peaks or, for a device that it lacks, measured ones."""

from collections.abc import Callable
from dataclasses import replace

import torch

from kerneljudge.judge.device import DeviceKind, Platform
from kerneljudge.judge.problem.model import Arithmetic
from kerneljudge.judge.problem.roofline import Ceilings, needs_measuring, throughput
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.result import Mode, Throughput
from kerneljudge.judge.runtime.device_runtime import runtime_of
from kerneljudge.judge.runtime.protocol import MatchJob

COPIED_BYTES = {DeviceKind.CUDA: 1 << 29, DeviceKind.CPU: 1 << 26}
MATRIX_SIZE = {DeviceKind.CUDA: 4096, DeviceKind.CPU: 512}
MATRIX_TYPES = {
    Arithmetic.FP64: torch.float64,
    Arithmetic.FP32: torch.float32,
    Arithmetic.TF32: torch.float32,
    Arithmetic.FP16: torch.float16,
    Arithmetic.BF16: torch.bfloat16,
}


class Roofline:
    def __init__(self, job: MatchJob) -> None:
        """Measures, so it must be made before contestant code runs."""
        self._job = job
        self._arithmetic = job.arithmetic or job.precision
        self.ceilings = job.ceilings
        wanted = job.mode is not Mode.TEST and any(case.bytes and case.timed for case in job.cases)
        if wanted and not self.ceilings and needs_measuring(job.device, self._arithmetic, sparse=job.sparse):
            self.ceilings = self._measure(job.device.platform)

    def throughput(self, task: Task, time_us: float) -> Throughput:
        case, job = task.case, self._job
        moved = case.bytes or task.input_bytes + task.weight_bytes + task.output_bytes
        rates = throughput(job.device, self._arithmetic, moved, case.flops, time_us, self.ceilings, sparse=job.sparse)
        # The size of the tensors is only a guess at what a call must move, too weak to call a share of the limit.
        return rates if case.bytes else replace(rates, bound=None, speed_of_light=None)

    def _measure(self, platform: Platform) -> Ceilings:
        device = platform.kind

        def seconds(work: Callable[[], object]) -> float:
            return min(runtime_of(platform.name).rough_time_us(work) for _ in range(5)) / 1e6

        source = torch.ones(COPIED_BYTES[device] // 4, device=device)
        target = torch.empty_like(source)
        bandwidth = 2 * source.nbytes / seconds(lambda: torch.neg(source, out=target)) / 1e9
        dtype = next((dtype for name, dtype in MATRIX_TYPES.items() if name == self._arithmetic), None)
        # Most CPUs emulate the short types, so slowly that the rate is no ceiling.
        if dtype is None or (not platform.is_gpu and dtype.itemsize < 4):
            return Ceilings(gigabytes_per_second=bandwidth)
        size = MATRIX_SIZE[device]
        matrix = torch.randn(size, size, dtype=dtype, device=device)
        teraflops = 2 * size**3 / seconds(lambda: matrix @ matrix) / 1e12
        return Ceilings(gigabytes_per_second=bandwidth, teraflops=teraflops)
