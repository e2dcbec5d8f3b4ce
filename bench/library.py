"""The library's solutions against eager PyTorch and the device's ceilings: python bench/library.py [SLUG...]"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import torch

from kerneljudge.judge import DeviceKind, Judge, load_problem
from kerneljudge.judge.problem import library
from kerneljudge.judge.validation import ValidationError, check_problem
from kerneljudge.judge.validation.solutions import build_solution

COPIED_BYTES = 1 << 30


def copy_gigabytes_per_second() -> float:
    """Bytes read and written by a large copy on the GPU, at its best."""
    source = torch.randint(256, (COPIED_BYTES,), dtype=torch.uint8, device="cuda")
    target = source.clone()
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    milliseconds = []
    for _ in range(50):
        start.record()
        target.copy_(source)
        end.record()
        end.synchronize()
        milliseconds.append(float(start.elapsed_time(end)))
    return 2 * COPIED_BYTES / min(milliseconds) / 1e6


def main() -> None:
    problems = [load_problem(slug) for slug in sys.argv[1:]] or library()
    with Judge() as judge:
        kind = judge.device.kind
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for problem in problems:
                for solution in problem.solutions:
                    if kind in solution.devices:
                        pool.submit(build_solution, judge, problem, solution)
        copy = copy_gigabytes_per_second() if kind is DeviceKind.CUDA else None
        torch.cuda.empty_cache()
        print(judge.device.name, f"copies at {copy:.0f} GB/s" if copy else "")
        print("| problem | solution | case | µs | speedup | GB/s | of a copy | TFLOP/s | speed of light |")
        for problem in problems:
            try:
                report = check_problem(judge, problem)
            except ValidationError as error:
                print(f"{problem.slug}: {error}", flush=True)
                continue
            for path, case in ((solution.path, case) for solution in report.solutions for case in solution.cases):
                if rates := case.throughput:
                    share = f"{rates.gigabytes_per_second / copy:.0%}" if copy else ""
                    print(
                        f"| {problem.slug} | {path.rpartition('/')[2]} | {case.name} | {case.time_us:.1f} "
                        f"| {case.speedup:.2f} | {rates.gigabytes_per_second:.0f} | {share} "
                        f"| {rates.teraflops or 0:.1f} | {rates.speed_of_light or 0:.0%} |"
                    )
            print(f"{problem.slug}: {'sound' if report.sound else 'REFUSED'} in {report.seconds:.1f} s", flush=True)
            for refusal in report.refusals:
                print(f"  {refusal.case or ''} {refusal}", flush=True)


if __name__ == "__main__":
    main()
