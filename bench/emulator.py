"""What the emulator says of CUDA solutions, how long it takes, and whether a GPU says the same.

    python -m bench.emulator [FOLDER] --out emulated.jsonl
    python -m bench.emulator [FOLDER] --out gpu.jsonl --device cuda --at-once 12 --against emulated.jsonl

It judges the known solutions that need a GPU, of the library or of the problem folders in FOLDER. Both devices get
the cases that the emulator would.

The times include the build. Only the first solution waits for the emulator's own library.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

from bench.rows import Job, Row, parser_for, read_rows, run_jobs
from kerneljudge.judge import DeviceKind, Judge, Submission, Verdict
from kerneljudge.judge.device import find_device
from kerneljudge.judge.problem import Problem, library, load_problem


def jobs_of(problem: Problem) -> Iterator[tuple[str, Job]]:
    cases = tuple(replace(case, hidden=False) for case in problem.cases_on(find_device("emulated")))
    small = replace(problem, cases=dict.fromkeys(DeviceKind, cases))
    for solution in problem.solutions:
        if solution.devices == (DeviceKind.CUDA,):
            file = solution.path.rpartition("/")[2]
            yield f"{problem.slug}/{file}", partial(judged, small, Submission(file, problem.files[solution.path]))


def judged(problem: Problem, submission: Submission, judge: Judge) -> Row:
    started = time.perf_counter()
    result = judge.judge(problem, submission, mode="test")
    seconds = round(time.perf_counter() - started, 2)
    return {"verdict": result.verdict, "seconds": seconds, "message": result.message, "flags": result.flags}


def agreement(emulated: str, real: str) -> str:
    if real in (Verdict.JUDGE_ERROR, Verdict.PROBLEM_ERROR):
        return "get no verdict from the GPU"
    if emulated == real:
        return "get the same verdict"
    if emulated == Verdict.JUDGE_ERROR:
        return "get no verdict from the emulator"
    return "get the opposite verdict" if Verdict.ACCEPTED in (emulated, real) else "fail on both, in different ways"


def compare(emulated: Mapping[str, Row], real: Mapping[str, Row]) -> None:
    names = sorted(emulated.keys() & real.keys())
    groups = defaultdict(list)
    for name in names:
        groups[agreement(emulated[name]["verdict"], real[name]["verdict"])].append(name)
    for outcome, group in sorted(groups.items()):
        print(f"{len(group)} of {len(names)} {outcome} ({len(group) / len(names):.0%})")
        for name in (name for name in group if emulated[name]["verdict"] != real[name]["verdict"]):
            print(f"  {name}")
            for device, row in (("emulated", emulated[name]), ("GPU", real[name])):
                print(f"    {device}: {row['verdict']} {row['message'][:300]}")


def main() -> None:
    parser = parser_for(__doc__, "emulated")
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--against", type=Path, help="the emulator's rows, to compare these with")
    options = parser.parse_args()
    problems = map(load_problem, sorted(options.folder.iterdir())) if options.folder else library()
    rows = run_jobs({name: job for problem in problems for name, job in jobs_of(problem)}, options)
    if seconds := [row["seconds"] for row in rows.values() if row["verdict"] != Verdict.JUDGE_ERROR]:
        print(
            f"{len(seconds)} of {len(rows)} have a verdict: median {median(seconds):.1f} s, most {max(seconds):.1f} s"
        )
    if options.against:
        compare(read_rows(options.against), rows)


if __name__ == "__main__":
    main()
