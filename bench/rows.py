"""For benchmarks that judge many files and time none: several judges on one device, and a JSON line for each job."""

import argparse
import json
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kerneljudge.judge import Cancelled, Judge

Row = dict[str, Any]
Job = Callable[[Judge], Row]


def parser_for(description: str | None, device: str | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, help="a job that this file has already is not done again")
    parser.add_argument("--device", default=device)
    parser.add_argument("--at-once", type=int, default=1, help="how many judges share the device")
    parser.add_argument("--patience", type=float, metavar="SECONDS", help="a job that takes longer gets no row")
    return parser


def read_rows(path: Path) -> dict[str, Row]:
    return {row["name"]: row for row in map(json.loads, path.read_text().splitlines())} if path.exists() else {}


@contextmanager
def _within(seconds: float | None, judge: Judge) -> Iterator[None]:
    timer = threading.Timer(seconds or threading.TIMEOUT_MAX, judge.cancel)
    with judge.cancellable():
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def run_jobs(jobs: Mapping[str, Job], options: argparse.Namespace) -> dict[str, Row]:
    """All rows of the --out file, afterwards. The build cache starts empty."""
    done = read_rows(options.out)
    waiting = [name for name in jobs if name not in done]
    names = iter(waiting)

    def work(cache: str) -> None:
        with Judge(options.device, cache=Path(cache)) as judge:
            for name in names:
                try:
                    with _within(options.patience, judge):
                        line = json.dumps({"name": name} | jobs[name](judge))
                except Cancelled:
                    print(f"{name} was given up", flush=True)
                    continue
                with options.out.open("a") as file:
                    file.write(f"{line}\n")
                print(line[:200], flush=True)

    with tempfile.TemporaryDirectory() as cache, ThreadPoolExecutor(options.at_once) as pool:
        list(pool.map(work, [cache] * min(options.at_once, len(waiting))))
    return read_rows(options.out)
