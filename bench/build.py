"""How soon a verdict comes, beside a plain script that uses torch's own `load_inline`.

    python bench/build.py [--device cuda|cpu] [--parts PART...]

The judge's ranked runs have the machine to themselves. All the rest then runs side by side, each command on cores of
its own, and a script on as many as the judge that it is compared with.
"""

import argparse
import json
import os
import queue
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kerneljudge.judge import Judge
from kerneljudge.judge.device import DeviceKind, find_device
from kerneljudge.judge.problem import load_problem
from kerneljudge.judge.submission import Submission

# What a judge or the plain script printed, and the seconds that it took.
Outcome = dict[str, Any]

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests/cases"
PROBLEM = CASES / "groupnorm_torch.py"
SUBMISSIONS = {"cuda": CASES / "honest/groupnorm_cuda.py", "cpu": CASES / "honest/groupnorm_cpp.py"}
PARTS = ("thin", "fallback", "bits", "cpu")
ROUNDS = 3
# One for each source of a load_inline.
CORES_PER_COMMAND = 2

RETURN = "  return y;"
# Never called. It comes last, so that all of the try with the thin header is wasted.
WHOLE_FRONT_END = """
inline void whole_front_end(torch::Tensor x) {
  torch::nn::Linear layer(2, 2);
  torch::optim::SGD optimizer(layer->parameters(), 0.1);
  torch::data::samplers::SequentialSampler sampler(1);
  torch::save(torch::fft::fft(torch::special::erf(torch::nested::to_padded_tensor(x, 0))), "x.pt");
  torch::autograd::backward({x});
  torch::jit::compile("");
  torch::python::detail::py_object_to_dtype(pybind11::none());
}
"""


@dataclass(frozen=True)
class Fallback:
    name: str
    source: str
    verdict: str = "accepted"


def run_script(problem: Path, submission: Path, device: str, *options: str, timeout: float | None = None) -> Outcome:
    """What the plain script says, with an empty build folder, and how long it took."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TORCH_EXTENSIONS_DIR": folder, "TRITON_CACHE_DIR": folder}
        environment["PATH"] += f":{Path(sys.executable).parent}"
        command = [sys.executable, Path(__file__).with_name("build_script.py"), problem, submission, device, *options]
        start = time.perf_counter()
        try:
            ended = subprocess.run(command, env=environment, cwd=folder, capture_output=True, timeout=timeout)
            result = json.loads(ended.stdout.splitlines()[-1])
        except subprocess.TimeoutExpired:
            result = {"verdict": "time_limit", "message": ""}
        except (IndexError, ValueError):
            result = {"verdict": "runtime_error", "message": f"exit status {ended.returncode}"}
        return result | {"seconds": time.perf_counter() - start}


def run_command(submission: Path, device: str, mode: str) -> Outcome:
    """`kerneljudge judge` with an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--device", device, "--mode", mode, "--json"]
        command = [sys.executable, "-m", "kerneljudge", "judge", PROBLEM, submission, *options]
        start = time.perf_counter()
        ended = subprocess.run(command, env=os.environ | {"XDG_CACHE_HOME": folder}, capture_output=True)
        crash = {"verdict": "judge_error", "message": ended.stderr.decode(errors="replace")[-1000:]}
        return (json.loads(ended.stdout) if ended.stdout else crash) | {"seconds": time.perf_counter() - start}


def run_warm(submission: Path, device: str) -> tuple[list[Outcome], list[Outcome]]:
    """Verdicts from a judge that has judged another file: for one never built, then for the same again."""
    problem = load_problem(PROBLEM)
    first, again = [], []
    with tempfile.TemporaryDirectory() as folder, Judge(device, cache=Path(folder, "cache")) as judge:
        judge.judge(problem, Submission.read(CASES / "honest/same_as_reference.py"))
        for _ in range(ROUNDS):
            shutil.rmtree(Path(folder, "cache"), ignore_errors=True)
            for results in (first, again):
                start = time.perf_counter()
                result = judge.judge(problem, Submission.read(submission)).to_dict()
                results.append(result | {"seconds": time.perf_counter() - start})
    return first, again


def compare_bits(device: str) -> tuple[bool, str]:
    """Whether thin and real builds agree on every name of the thin header."""
    tests = f"same_bits and {device} or uses_every_name"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-pno:cacheprovider",
        "tests/builder/test_thin_header.py",
        "-k",
        tests,
    ]
    ended = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    passed = not ended.returncode and "skipped" not in ended.stdout
    return passed, ended.stdout.splitlines()[-1] if passed else ended.stdout[-3000:] + ended.stderr[-1000:]


def fallbacks(source: str) -> list[Fallback]:
    """The file, changed in the ways that cost the judge most beside torch's own build."""
    whole = changed(source, f"{RETURN}\n}}\n", f"{RETURN}\n}}\n{WHOLE_FRONT_END}")
    if "CUDA = " in source:
        whole = changed(whole, ", CPP, CUDA,", f", [CPP, {WHOLE_FRONT_END!r}], CUDA,")
    # Without this line a CUDA source gets only torch/types.h, so torch's own build is at its quickest.
    fewest_headers = changed(source, "#include <torch/extension.h>\n", "")
    return [
        Fallback("all of the C++ front end", whole),
        Fallback("an operator that the thin header lacks", changed(fewest_headers, RETURN, "  return y.positive();")),
        Fallback("an error that needs the real headers", changed(source, RETURN, "  return y.shape;"), "compile_error"),
    ]


def changed(source: str, old: str, new: str) -> str:
    if source.count(old) != 1:
        raise ValueError(f"{old!r} must stand once in the file")
    return source.replace(old, new)


def pinned_pool(cores: list[int], width: int) -> ThreadPoolExecutor:
    """Each thread, and so each command that it starts, has `width` of the cores to itself."""
    shares = queue.SimpleQueue()
    for start in range(0, max(1, len(cores) - width + 1), width):
        shares.put(cores[start : start + width])
    return ThreadPoolExecutor(shares.qsize(), initializer=lambda: os.sched_setaffinity(0, shares.get()))


class Report:
    def __init__(self) -> None:
        self.faults = 0

    def row(self, name: str, *results: Outcome, verdict: str = "accepted") -> float:
        """Prints the median time to the verdict, and gives it."""
        seconds = statistics.median(result["seconds"] for result in results)
        building = statistics.median(each.get("build_seconds", each.get("import_seconds")) or 0 for each in results)
        print(f"  {name:34}{seconds:7.2f} s" + f", of which building {building:6.2f} s" * bool(building), flush=True)
        for result in (result for result in results if result["verdict"] != verdict):
            self.goal(f"{verdict}, not {result['verdict']}: {result['message']}", False)
        return seconds

    def goal(self, text: str, holds: bool) -> None:
        self.faults += not holds
        print(f"  {'holds ' if holds else 'MISSED'}  {text}", flush=True)


def time_judge(report: Report, device: str) -> tuple[float, float]:
    print("The judge, alone on the machine:", flush=True)
    first, again = run_warm(SUBMISSIONS[device], device)
    warm = report.row("warm, never built, ranked", *first)
    built_before = report.row("warm, built before, ranked", *again)
    cold = report.row("cold command, ranked", run_command(SUBMISSIONS[device], device, "ranked"))
    if device == "cuda":
        report.goal("never built: 5 s or less", warm <= 5)
        report.goal("built before: 2 s or less", built_before <= 2)
    return warm, cold


def compare_thin(report: Report, device: str, warm: float, cold: float, script: Outcome) -> None:
    print("The same file:")
    seconds = report.row("plain script", script)
    sooner = f"{seconds / warm:.1f} times sooner when warm, and {seconds / cold:.1f} when cold"
    if device == "cuda":
        report.goal(f"{sooner}: at least 12 and 5", seconds >= 12 * warm and seconds >= 5 * cold)
    else:
        print(f"  {sooner}")


def compare_fallback(report: Report, fallback: Fallback, judged: Outcome, script: Outcome) -> None:
    print(f"With {fallback.name}:")
    share = report.row("cold command, test", judged, verdict=fallback.verdict)
    share /= report.row("plain script", script, verdict=fallback.verdict)
    report.goal(f"{share:.2f} of the script's time: no slower", share <= 1)


def compare_cpu(report: Report, judged: Outcome, script: Outcome) -> None:
    print(f"{SUBMISSIONS['cpu'].name} on cpu:")
    share = report.row("cold command, test", judged) / script.get("import_seconds", script["seconds"])
    report.row("plain script", script)
    report.goal(f"{share:.2f} of the time of torch's build alone: under half", share < 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=list(DeviceKind))
    parser.add_argument("--parts", choices=PARTS, nargs="+", default=PARTS)
    options = parser.parse_args()
    started, report, parts = time.perf_counter(), Report(), options.parts
    found = find_device(options.device)
    device, cores = found.kind.value, sorted(os.sched_getaffinity(0))
    print(f"{found.name}, {len(cores)} cores, torch {version('torch')}, {SUBMISSIONS[device].name}", flush=True)
    alone = time_judge(report, device) if "thin" in parts else None

    # The comparison of bits compiles four things at once, and takes longest.
    for_bits = 4 if "bits" in parts and len(cores) >= 8 else 0
    at_once = max(1, (len(cores) - for_bits) // CORES_PER_COMMAND)
    print(f"From here on, commands run {at_once} at a time, each on {CORES_PER_COMMAND} cores of its own.", flush=True)
    if for_bits:
        print(f"The comparison of bits runs beside them, on {for_bits} more.", flush=True)
    with tempfile.TemporaryDirectory() as folder, pinned_pool(cores[for_bits:], CORES_PER_COMMAND) as pool:
        cases = fallbacks(SUBMISSIONS[device].read_text()) if "fallback" in parts else []
        files = [Path(folder, f"fallback{number}.py") for number in range(len(cases))]
        for file, fallback in zip(files, cases, strict=True):
            file.write_text(fallback.source)
        bits_pool = pinned_pool(cores[:for_bits], for_bits) if for_bits else pool
        bits = bits_pool.submit(compare_bits, device) if "bits" in parts else None
        script = pool.submit(run_script, PROBLEM, SUBMISSIONS[device], device) if alone else None
        pairs = [(file, device) for file in files] + [(SUBMISSIONS["cpu"], "cpu")] * ("cpu" in parts)
        runs = [
            (pool.submit(run_command, file, kind, "test"), pool.submit(run_script, PROBLEM, file, kind, "--check-only"))
            for file, kind in pairs
        ]
        if "cpu" in parts:
            compare_cpu(report, *(run.result() for run in runs.pop()))
        for fallback, pair in reversed(list(zip(cases, runs, strict=True))):
            compare_fallback(report, fallback, *(run.result() for run in pair))
        if script:
            compare_thin(report, device, *alone, script.result())
        if bits:
            same, summary = bits.result()
            print("Every name of the thin header, built thin and by torch:")
            report.goal(f"the same bits: {summary}", same)
    print(f"{report.faults} missed, in {time.perf_counter() - started:.0f} s")
    sys.exit(bool(report.faults))


if __name__ == "__main__":
    main()
