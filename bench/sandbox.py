"""What the process sandbox costs: python -m bench.sandbox"""

import os
import statistics
import time
from collections.abc import Callable

import psutil

from kerneljudge.judge.sandbox import Access, Confined, ForkServer, Limits

ROUNDS = 30
WATCHED_SECONDS = 5


def multiply() -> None:
    import torch

    matrix = torch.rand(300, 300)
    print(flush=True)
    while True:
        matrix @ matrix


def time_plain_forks() -> None:
    print(median_ms(lambda: os.fork() or os._exit(0), lambda _: os.wait()))


def median_ms(timed: Callable[[], object], afterwards: Callable[..., object]) -> float:
    samples = []
    for _ in range(ROUNDS):
        started = time.perf_counter()
        value = timed()
        samples.append(time.perf_counter() - started)
        afterwards(value)
        time.sleep(0.005)
    return 1000 * statistics.median(samples)


def main() -> None:
    with ForkServer(["torch"]) as forks:

        def spawn(entry: str) -> Confined:
            return forks.spawn(f"bench.sandbox:{entry}", limits=Limits(), access=Access())

        with spawn("time_plain_forks") as plain:
            plain.wait()
            fork_ms = float(plain.output())
        spawn_ms = median_ms(lambda: spawn("multiply"), Confined.close)
        print(forks.layers)
        print(f"spawn     {spawn_ms:.1f} ms, {spawn_ms / fork_ms:.1f} times a plain fork with torch loaded")
        with spawn("multiply") as busy:
            while not busy.output():
                time.sleep(0.01)
            pause_ms = median_ms(busy.pause, lambda _: busy.resume())
            print(f"pause     {1000 * pause_ms:.0f} µs, with {psutil.Process(busy.pid).num_threads()} busy threads")
            supervisor = psutil.Process(psutil.Process(busy.pid).ppid())
            print(f"watchdog  {supervisor.cpu_percent(WATCHED_SECONDS):.1f}% of a core")


if __name__ == "__main__":
    main()
