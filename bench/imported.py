"""How many imported problems are sound, and whether their references and known solutions get the right verdicts.

    python -m bench.imported FOLDER --out rows.jsonl [--at-once 6]

FOLDER holds what `problem import` wrote. Unlike `problem check`, this judges the solutions of a weak problem too.
Nothing is timed, so judges can share a GPU. A problem that then does not fit needs another run, alone. So does a
reference that reads single values in a Python loop, since each read then waits for the neighbours.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.rows import Row, parser_for, run_jobs
from kerneljudge.judge import Judge, Submission, Verdict
from kerneljudge.judge.problem import Problem, load_problem
from kerneljudge.judge.validation import ValidationError, check_problem

REFERENCE = "(the reference)"


def examined(problem: Problem, judge: Judge) -> Row:
    started = time.perf_counter()
    row: Row = {"collection": problem.tags[0], "verdicts": {}}
    try:
        report = check_problem(judge, replace(problem, solutions=()))
    except ValidationError as error:
        return row | {"state": "not checked", "reasons": {"error": str(error)}}
    row["state"] = "sound" if report.sound else "weak" if report.only_weak else "refused"
    row["reasons"] = {finding.reason: f"{finding.case}: {finding}" for finding in report.refusals}
    files = {REFERENCE: (Submission("reference_itself.py", b"ModelNew = Model"), Verdict.ACCEPTED)}
    for each in (each for each in problem.solutions if judge.device.kind in each.devices):
        files[each.path] = Submission(each.path.rpartition("/")[2], problem.files[each.path]), each.expected
    for name, (submission, expected) in files.items() if row["state"] != "refused" else ():
        result = judge.judge(problem, submission, mode="test")
        row["verdicts"][name] = {"expected": expected, "verdict": result.verdict, "message": result.message}
    return row | {"seconds": round(time.perf_counter() - started, 1)}


def summarize(rows: Mapping[str, Row]) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for name, row in sorted(rows.items()):
        count = counts[row["collection"]]
        count.update(["problems", row["state"]])
        if row["state"] not in ("sound", "weak"):
            print(f"{name} is {row['state']}: {' '.join(row['reasons'].values())[:300]}")
        for file, ruling in row["verdicts"].items():
            right = ruling["verdict"] == ruling["expected"]
            count[f"{'references' if file == REFERENCE else 'solutions'} {'as' if right else 'not as'} expected"] += 1
            if not right:
                print(f"{name} {file}: {ruling['verdict']}. {ruling['message'][:300]}")
    for collection, count in counts.items():
        print(f"{collection}: {', '.join(f'{number} {what}' for what, number in sorted(count.items()))}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    problems = map(load_problem, sorted(options.folder.iterdir()))
    summarize(run_jobs({problem.slug: partial(examined, problem) for problem in problems}, options))


if __name__ == "__main__":
    main()
