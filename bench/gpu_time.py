"""How long a verdict holds the GPU, beside another checkout of kerneljudge in the same run.

python bench/gpu_time.py OTHER_CHECKOUT [KERNELBENCH_FOLDER [EVERY]]

With KernelBench's folder of levels, every eighth problem of levels 1 to 3 is judged against itself at its own size.
"""

import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests" / "cases"
RUNS = 6
# Only public names, so that every release can run it.
JUDGING = """
import json, sys
from kerneljudge.judge import Judge, Submission, load_problem
with Judge("cuda") as judge:
    judge.self_test()
    for problem, source, mode in json.load(sys.stdin):
        itself = Submission("itself.py", b"class ModelNew(Model): pass")
        result = judge.judge(load_problem(problem), Submission.read(source) if source else itself, mode=mode)
        print(json.dumps([result.device_seconds, result.speedup, result.verdict]), flush=True)
"""

Job = tuple[str, str | None, str]
Outcome = tuple[float, float | None, str]


def judged(checkout: Path, jobs: list[Job]) -> list[Outcome]:
    path = os.pathsep.join([str(checkout), os.environ.get("PYTHONPATH", "")])
    command, environment = [sys.executable, "-P", "-c", JUDGING], os.environ | {"PYTHONPATH": path}
    done = subprocess.run(
        command, input=json.dumps(jobs), env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    return [tuple(json.loads(line)) for line in done.stdout.splitlines()]


def row(name: str, other: list[Outcome], ours: list[Outcome]) -> None:
    before, now = ([seconds for seconds, *_ in each] for each in (other, ours))
    print(
        f"{name}: {statistics.median(now):.2f} s (at most {max(now):.2f}) against {statistics.median(before):.2f} s "
        f"({max(before):.2f}), {statistics.median(now) / statistics.median(before):.0%}",
        flush=True,
    )


def groupnorm(other: Path) -> None:
    problem, source = str(CASES / "groupnorm_torch.py"), str(CASES / "honest" / "groupnorm_cuda.py")
    jobs: list[Job] = [(problem, source, mode) for mode in ("ranked", "test") for _ in range(RUNS)]
    before, now = judged(other, jobs), judged(ROOT, jobs)
    if refused := [verdict for *_, verdict in (*before, *now) if verdict != "accepted"]:
        print("not accepted:", *refused)
    row("GroupNorm, ranked, the problem's first verdict", before[:1], now[:1])
    row("GroupNorm, ranked, later ones", before[1:RUNS], now[1:RUNS])
    row("GroupNorm, test, later ones", before[RUNS:], now[RUNS:])


def kernelbench(other: Path, folder: Path, every: int) -> None:
    files = sorted(folder.glob("level[123]/*.py"), key=lambda path: (path.parent, int(path.name.partition("_")[0])))
    jobs: list[Job] = [(str(path), None, "ranked") for path in files[::every]]
    both = judged(ROOT, [job for job in jobs for _ in range(2)])
    before, first, second = judged(other, jobs), both[::2], both[1::2]
    for path, *outcomes in zip(files[::every], before, first, second, strict=True):
        cells = (f"{seconds:5.2f} s {f'{speedup:.3f}x' if speedup else why}" for seconds, speedup, why in outcomes)
        print(f"  {path.parent.name}/{path.stem[:28]:28}", *cells, sep="  ")
    row("KernelBench, a problem's first verdict", before, first)
    row("KernelBench, its second", before, second)


def main() -> None:
    other = Path(sys.argv[1]).resolve()
    subprocess.run(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"], check=True)
    groupnorm(other)
    if len(sys.argv) > 2:
        kernelbench(other, Path(sys.argv[2]), int(sys.argv[3]) if len(sys.argv) > 3 else 8)


if __name__ == "__main__":
    main()
