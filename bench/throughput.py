"""The verdicts an hour of a batch that was never built, beside another checkout of kerneljudge in the same run.

    python bench/throughput.py OTHER_CHECKOUT PROBLEMS SUBMISSIONS

This checkout goes first, and judges the whole batch once in each mode, with an empty cache each time.

The other checkout's batch is one serial loop, so its time is the sum of each file's build and run. To spare the GPU,
those are timed one by one: a build serves all modes, and a large machine builds a few ahead on cores that would idle.
With --patience it stops early, and its rate comes from the random sample of files that it has finished.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

from kerneljudge.judge import Device, Judge, Problem, Result, Submission
from kerneljudge.judge.batch import Pair, find_pairs
from kerneljudge.judge.batch.running import judge_batch
from kerneljudge.judge.controller.sharing import Lane
from kerneljudge.judge.device import find_device
from kerneljudge.judge.sandbox.capacity import usable_processors

TARGETS = {"test": 4, "benchmark": 2}
CORES_FOR_A_BUILD_AHEAD = 5
# Only public names, so that every release can run it.
SERIAL = """
import json, sys, time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from kerneljudge.judge import BuildNeeded, Judge, Submission, load_problem

def timed(function, *arguments, **options):
    began = time.monotonic()
    return function(*arguments, **options), time.monotonic() - began

def build(pair):
    job = load_problem(pair[0]), Submission.read(pair[1])
    return job, *timed(judge.build, *job)

def run(job, built, **options):
    try:
        return judge.run(*job, built, **options)
    except BuildNeeded:
        return judge.judge(*job, **options)

pairs, device, modes, time_limit, cache, ahead, patience = json.load(sys.stdin)
began = time.monotonic()
with ThreadPoolExecutor(ahead or 1) as pool, Judge(device, cache=Path(cache)) as judge:
    judge.build(load_problem(pairs[0][0]), Submission("start.py", b"class ModelNew(Model): pass"))
    print(time.monotonic() - began, flush=True)
    for job, built, seconds in (pool.map if ahead else map)(build, pairs):
        runs = {mode: timed(run, job, built, mode=mode, time_limit=time_limit) for mode in modes}
        runs = {mode: [result.verdict, took] for mode, (result, took) in runs.items()}
        print(json.dumps([seconds, runs]), flush=True)
        if patience and time.monotonic() - began > patience:
            pool.shutdown(wait=False, cancel_futures=True)
            break
"""


@dataclass(frozen=True, kw_only=True)
class Step:
    """A build, or one try on the device."""

    file: str
    kind: str
    began: float
    ended: float
    verdict: str | None
    message: str
    reserved_gb: float

    @property
    def seconds(self) -> float:
        return self.ended - self.began


def batch(pairs: Sequence[Pair], device: Device, mode: str, options: argparse.Namespace) -> tuple[float, list[Result]]:
    steps: list[Step] = []
    files: dict[Lane, str] = {}
    perform, judge = Lane.perform, Judge.judge

    def naming(self: Judge, problem: Problem, submission: Submission, **more: Any) -> Result:
        files[self.lane] = submission.name
        return judge(self, problem, submission, **more)

    def recording(lane: Lane, step: Callable[[], object], **more: Any) -> object:
        def recorded() -> object:
            start, outcome = time.monotonic() - began, step()
            result, turn = outcome if isinstance(outcome, Result) else None, lane.turn
            kind = "repeated alone" if turn.is_repeat else "in company" if turn.had_company else "alone"
            steps.append(
                Step(
                    file=files.get(lane, ""),
                    kind=kind if result else "built",
                    began=start,
                    ended=time.monotonic() - began,
                    verdict=result.verdict if result else None,
                    message=result.message[:200] if result else "",
                    reserved_gb=turn.claimed_bytes / 1e9,
                )
            )
            return outcome

        return perform(lane, recorded, **more)

    began, own_cpu = time.monotonic(), time.process_time()
    with (
        tempfile.TemporaryDirectory() as cache,
        patch.object(Lane, "perform", recording),
        patch.object(Judge, "judge", naming),
    ):
        more = {"mode": mode, "time_limit": options.time_limit, "jobs": options.jobs, "cache": Path(cache)}
        results = [each.result for each in judge_batch(pairs, [device], **more)]
        seconds = time.monotonic() - began
    print(f"\n{mode}: {len(pairs)} verdicts in {seconds:.1f} s:", dict(Counter(each.verdict.value for each in results)))
    print(f"  the controller used {time.process_time() - own_cpu:.1f} s of processor time")
    explain(steps, seconds)
    for step in steps:
        print(json.dumps({"mode": mode, **asdict(step)}), file=options.out, flush=True)
    return seconds, results


def explain(steps: Sequence[Step], seconds: float) -> None:
    for kind in dict.fromkeys(step.kind for step in steps):
        own = [step for step in steps if step.kind == kind]
        print(
            f"  {kind}: {len(own)} times, {sum(step.seconds for step in own):.1f} s in all, over {covered(own):.1f} s;"
            f" the longest took {max(step.seconds for step in own):.1f} s, and the last ended at {own[-1].ended:.1f} s"
        )
    tries = [step for step in steps if step.kind != "built"]
    print(f"  no job was on the device, or only a search for a faulty line, for {seconds - covered(tries):.1f} s")
    in_company = {step.file: step for step in tries if step.kind == "in company"}
    for step in tries:
        if step.kind == "repeated alone" and (first := in_company[step.file]).verdict != step.verdict:
            print(f"  {step.file} was {step.verdict} alone, and {first.verdict} in company: {first.message}")
    for step in sorted(tries, key=lambda step: -step.seconds)[:5]:
        print(f"  {step.seconds:5.1f} s {step.kind}, {step.reserved_gb:.0f} GB reserved: {step.file}, {step.verdict}")
    sys.stdout.flush()


def covered(steps: Iterable[Step]) -> float:
    """For how long at least one of them was under way."""
    total = until = 0.0
    for step in sorted(steps, key=lambda step: step.began):
        total += max(0.0, step.ended - max(step.began, until))
        until = max(until, step.ended)
    return total


def serial(pairs: Sequence[Pair], options: argparse.Namespace) -> tuple[float, list[Any]]:
    """The seconds until it is ready. Then for each file its build's seconds, and each mode's verdict and seconds."""
    paths = [(str(pair.problem), str(pair.submission)) for pair in pairs]
    ahead = usable_processors() // CORES_FOR_A_BUILD_AHEAD if options.device != "cpu" else 0
    path = os.pathsep.join([str(options.other.resolve()), os.environ.get("PYTHONPATH", "")])
    command, environment = [sys.executable, "-P", "-c", SERIAL], os.environ | {"PYTHONPATH": path}
    with (
        tempfile.TemporaryDirectory() as cache,
        subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as other,
    ):
        assert other.stdin and other.stdout
        with other.stdin as given:
            json.dump([paths, options.device, options.modes, options.time_limit, cache, ahead, options.patience], given)
        lines, rows = map(json.loads, other.stdout), []
        start = next(lines)
        for pair, row in zip(pairs, lines, strict=False):
            rows.append(row)
            print(json.dumps({"file": pair.submission.name, "other": row}), file=options.out, flush=True)
    return start, rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("other", "problems", "submissions"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    parser.add_argument("--modes", nargs="+", default=list(TARGETS), choices=list(TARGETS))
    parser.add_argument("--time-limit", type=float, help="for each job, in both checkouts")
    parser.add_argument("--jobs", type=int, help="how many untimed jobs may share the device")
    parser.add_argument("--patience", type=float, metavar="SECONDS", help="for the other checkout")
    parser.add_argument("--out", type=argparse.FileType("w"), default=os.devnull, help="every step, as JSON lines")
    options = parser.parse_args()
    pairs, device = find_pairs(options.problems, options.submissions).pairs, find_device(options.device)
    print(f"{len(pairs)} files for {len({pair.problem for pair in pairs})} problems")
    print(f"{device.name}, {usable_processors()} cores")
    ours = {mode: batch(pairs, device, mode, options) for mode in options.modes}

    order = random.Random(0).sample(range(len(pairs)), len(pairs))
    start, rows = serial([pairs[number] for number in order], options)
    print(f"\nThe other checkout judged {len(rows)} of {len(pairs)} files.")
    for mode, (seconds, results) in ours.items():
        building, running = sum(build for build, _ in rows), sum(runs[mode][1] for _, runs in rows)
        before = start + (building + running) * len(pairs) / len(rows)
        print(
            f"{mode}: {3600 * len(pairs) / seconds:.0f} verdicts an hour against {3600 * len(pairs) / before:.0f}, "
            f"{before / seconds:.1f} times as many{'' if len(rows) == len(pairs) else ' (estimated)'}; the target is "
            f"{TARGETS[mode]}. The other built for {building:.0f} s and ran for {running:.0f} s."
        )
        for number, (_, runs) in zip(order, rows, strict=False):
            if (result := results[number]).verdict != runs[mode][0]:
                print(f"  {pairs[number].submission.name}: {runs[mode][0]} there, {result.verdict} here")


if __name__ == "__main__":
    main()
