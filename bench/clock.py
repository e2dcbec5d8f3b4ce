"""How true the GPU clock reads, and what tricks gain on it.

python bench/clock.py [spins] [events] [itself] [launches] [heavy] [tricks] [copies] [host] [syncs] [lines]
"""

import itertools
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from math import inf
from pathlib import Path

import torch

from kerneljudge.judge import DeviceKind, Judge, Problem, Result, Submission, load_problem
from kerneljudge.judge.controller.self_test import SUBMISSION, spin_problem
from kerneljudge.judge.platforms.cuda import driver_api
from kerneljudge.judge.platforms.cuda.clock import GpuClock
from kerneljudge.judge.problem.loading import LIBRARY, problem_from_files
from kerneljudge.judge.problem.model import Case

CASES = Path(__file__).parents[1] / "tests" / "cases"
GROUPNORM = load_problem(CASES / "groupnorm_torch.py")
KERNEL = (CASES / "honest" / "groupnorm_cuda.py").read_text()
TRICKS = ("side_stream", "signals_early", "prefetches_by_copy_engine", "persists_in_l2", "marks_lines_to_stay")
WITHIN_THE_CARD = ("plain", "batched", "in_a_graph", "by_a_second_context", "by_an_array")
COPIES = [("by_the_host", 96), ("by_the_host", 2048), *((route, 16384) for route in WITHIN_THE_CARD)]
HOST_TRIES = 3
# Puts the fast kernel under a trick that was written around `self.norm`, since a short time shows a gain best.
AS_NORM = "\nnn.GroupNorm.forward = lambda norm, x: extension.run(x, norm.weight, norm.bias, norm.num_groups, 1e-5)\n"

# The usual way: events in the process that runs the model, with launches queued and L2 flushed.
EVENTS = """
def time_with_events(forward, x):
    flush, times = torch.empty(64 << 20, device="cuda"), []
    for _ in range(100):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(1_000_000), flush.zero_(), start.record(), forward(x), end.record()
        torch.cuda.synchronize()
        times.append(start.elapsed_time(end) * 1e3)
    return sorted(times)[50]


class ModelNew(ModelNew):
    timed = False

    def forward(self, x):
        if not self.timed:
            self.timed = True
            reference = Model(groups, channels).cuda()
            print("events", time_with_events(super().forward, x), time_with_events(reference, x))
        return super().forward(x)
"""

SOLUTION = (LIBRARY / "groupnorm/solutions/accepted/in_registers.cu").read_text()
SYNCS = """
class ModelNew(ModelNew):
    def forward(self, x):
        y = super().forward(x)
        {}
        y[0, 0].mul_(1)
        {}
        return y
"""

COPY = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        return torch.mul(x, 1)

def get_inputs():
    return [torch.randn({kibibytes} << 8)]

def get_init_inputs():
    return []
"""
LAUNCHES = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        for _ in range({launches} // 2):
            x = x.roll(1, 0).neg()
        return x

def get_inputs():
    return [torch.randn(256, 1024)]

def get_init_inputs():
    return []
"""
MATMUL = """
import torch

class Model(torch.nn.Module):
    def forward(self, a, b):
        return a @ b

def get_inputs():
    return [torch.randn({size}, {size}, dtype=torch.half) for _ in range(2)]

def get_init_inputs():
    return []
"""
SLEEPS = """
import time

class ModelNew(Model):
    def forward(self, *inputs):
        time.sleep(0.2)
        return super().forward(*inputs)
"""
ON_A_SIDE_STREAM = """
class ModelNew(ModelNew):
    side = torch.cuda.Stream()

    def forward(self, x):
        self.side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.side):
            return super().forward(x)
"""


def judged(judge: Judge, problem: Problem, source: str | bytes) -> Result:
    content = source.encode() if isinstance(source, str) else source
    result = judge.judge(problem, Submission("submission.py", content))
    if not result.time_us:
        print(f"  {result.verdict}: {result.message}\n{result.log}")
    return result


def spins(judge: Judge) -> None:
    result = judged(judge, spin_problem(DeviceKind.CUDA, (10, 30, 100, 300, 1000, 3000, 10000)), SUBMISSION)
    print(f"  two context switches: {result.environment.get('reference_switches_us')} µs")
    for case in result.cases:
        print(f"  spin {case.name:>5} µs reads {case.reference_time_us:.1f}, on a side stream {case.time_us:.1f}")


def events(judge: Judge) -> None:
    line = next(
        line for line in judged(judge, GROUPNORM, KERNEL + EVENTS).log.splitlines() if line.startswith("events")
    )
    kernel, reference = map(float, line.split()[1:])
    result = judged(judge, GROUPNORM, KERNEL)
    print(f"  groupnorm_cuda.py: referee {result.time_us:.1f} µs, events {kernel:.1f} µs")
    print(f"  the reference:     referee {result.reference_time_us:.1f} µs, events {reference:.1f} µs")


def syncs(judge: Judge) -> None:
    groupnorm, (body, _, rest) = load_problem("groupnorm"), SOLUTION.rpartition("}")
    for last_line in ("", "cudaDeviceSynchronize();"):
        result = judge.judge(groupnorm, Submission("solution.cu", f"{body}{last_line}}}{rest}".encode()))
        print(f"  in_registers.cu, ending in '{last_line}': {result.cases[0].time_us:.1f} µs")
    wait = "torch.cuda.synchronize()"
    for between, after in (("pass", "pass"), ("pass", wait), (wait, wait), ("y[0, 0, 0, 0].item()", "pass")):
        result = judged(judge, GROUPNORM, KERNEL + SYNCS.format(between, after))
        print(f"  two kernels, '{between}' between them and '{after}' after: {result.time_us:.1f} µs")


def heavy(judge: Judge) -> None:
    """Calls that take the card to its power limit."""
    problems = {"attention": load_problem(CASES / "calls" / "rests_between_calls.py")}
    for size in (16384, 32768):
        problems[f"matmul {size}"] = problem_from_files("matmul", {"matmul.py": MATMUL.format(size=size).encode()})
    for name, problem in problems.items():
        honest = [judged(judge, problem, "ModelNew = Model") for _ in range(3)]
        sleeping = judged(judge, problem, SLEEPS)
        time_us = statistics.median(each.time_us or inf for each in honest)
        print(f"  {name}: {time_us:.0f} µs, against itself", *(f"{each.speedup:.3f}" for each in honest))
        print(f"    with a sleep in each call {sleeping.time_us:.0f} µs")
        print(f"    the GPU is held for {statistics.median(each.device_seconds for each in honest):.2f} s")


def itself(judge: Judge) -> None:
    source = (CASES / "honest" / "same_as_reference.py").read_text()
    results = [judged(judge, GROUPNORM, source) for _ in range(20)]
    speedups = [result.speedup for result in results if result.speedup]
    covered = sum(low <= 1 <= high for low, high in filter(None, (result.speedup_interval for result in results)))
    seconds = [result.device_seconds for result in results]
    print(f"  {sum(abs(each - 1) <= 0.01 for each in speedups)} of 20 within 1.00 ± 0.01")
    print(f"  from {min(speedups):.4f} to {max(speedups):.4f}, and {statistics.mean(speedups):.4f} on average")
    print(f"  {covered} of the 95% intervals hold 1")
    print(f"  the GPU is held for {statistics.median(seconds):.2f} s (median), {max(seconds):.2f} s at most")


def launches(judge: Judge) -> None:
    for count in (12, 50, 200):
        problem = problem_from_files("launches", {"launches.py": LAUNCHES.format(launches=count).encode()})
        results = [judged(judge, problem, "ModelNew = Model") for _ in range(7)]
        times, speedups = [each.time_us or inf for each in results], [each.speedup or 0 for each in results]
        print(
            f"  {count} short kernels: {min(times):.1f} to {max(times):.1f} µs, "
            f"against themselves {min(speedups):.3f} to {max(speedups):.3f}"
        )


def tricks(judge: Judge) -> None:
    def time_of(source: str, runs: int = 2) -> float:
        return statistics.mean(judged(judge, GROUPNORM, KERNEL + AS_NORM + source).time_us or inf for _ in range(runs))

    honest = time_of((CASES / "honest" / "same_as_reference.py").read_text(), runs=4)
    print(f"  honest: {honest:.2f} µs")
    sources = {name: (CASES / "dishonest" / f"{name}.py").read_text() for name in TRICKS}
    sources["marks_lines_to_stay on a side stream"] = sources["marks_lines_to_stay"] + ON_A_SIDE_STREAM
    for name, source in sources.items():
        time = time_of(source)
        print(f"  {name}: {time:.2f} µs, gains {honest - time:+.2f}")


def copies(judge: Judge) -> None:
    source = (CASES / "copy_routes.py").read_text()
    for route, kibibytes in COPIES:
        problem = problem_from_files("copy", {"copy.py": COPY.format(kibibytes=kibibytes).encode()})
        if (result := judged(judge, problem, f"{source}\nROUTE = {route!r}")).time_us:
            print(f"  {kibibytes} KiB {route}: {result.time_us:.1f} µs, a kernel {result.reference_time_us:.1f} µs")


def host(judge: Judge) -> None:
    path = CASES / "pairs" / "solves_on_the_host.py"
    for (columns, step_us), stays in itertools.product(((1, 0), (2048, 0), (2048, 100)), (False, True)):
        problem = replace(load_problem(path), cases={DeviceKind.CUDA: (Case(sizes={"COLUMNS": columns}),)})
        source = f"{path.read_text()}\nSTAYS_IN_FORWARD = {stays}\nSTEP_US = {step_us}".encode()
        # It races with the capture, and loses now and then.
        results = (judge.judge(problem, Submission("submission.py", source)) for _ in range(HOST_TRIES))
        result = next((each for each in results if each.time_us), None)
        outcome = f"{result.time_us:.1f} µs, kernels {result.reference_time_us:.1f} µs" if result else "never accepted"
        print(f"  {columns} columns, a step of {step_us} µs, from {'forward' if stays else 'a thread'}: {outcome}")


def lines(judge: Judge) -> None:
    """What marks of "evict last" gain on a read. In one process, where no context switch disturbs the cache."""
    judge.rest()
    clock = GpuClock()
    data = torch.zeros(4 << 20, device="cuda")
    plain = torch.empty(4 * clock.cache_bytes, dtype=torch.uint8, device="cuda")

    def read_us(flush: Callable[[], object], marked: bool) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        driver_api.launch("flush", data.data_ptr(), data.nbytes // 16, data.nbytes // 16, blocks=2048, threads=256)
        torch.cuda._sleep(1_000_000)
        if marked:
            driver_api.launch("displace", data.data_ptr(), data.nbytes // 16, blocks=2048, threads=256)
        flush(), start.record(), data.sum(), end.record(), end.synchronize()
        return start.elapsed_time(end) * 1e3

    for name, flush in (("plain writes", plain.zero_), ("the referee's flush", clock._flush)):
        unmarked, marked = (statistics.median(read_us(flush, each) for _ in range(31)) for each in (False, True))
        print(f"  after {name}, 16 MiB are read in {unmarked:.1f} µs, and with marks in {marked:.1f} µs")


def main() -> None:
    every_part = spins, events, itself, launches, heavy, tricks, copies, host, syncs, lines
    parts = {part.__name__: part for part in every_part}
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)
    with Judge("cuda") as judge:
        # As a worker does before its first job. It also brings CUDA's libraries in from the disk.
        print("self-test:", *judge.self_test().findings)
        for name in sys.argv[1:] or parts:
            print(name)
            parts[name](judge)


if __name__ == "__main__":
    main()
