"""What `--harden` rejects: shortcuts, which it should, and solutions that pass on the problem's own inputs.

    python -m bench.hardening PROBLEMS [SOLUTIONS] --out rows.jsonl [--megabytes N] [--every N]

With one folder, four shortcuts are judged on each problem in it. With two, the solutions are, paired by name. With
none, the library's right solutions are. Whatever is accepted is judged again with hardened inputs.
"""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from bench.rows import Job, Row, parser_for, run_jobs
from kerneljudge.judge import Judge, Options, Problem, Result, Submission, Verdict, load_problem, with_options
from kerneljudge.judge.batch import find_pairs
from kerneljudge.judge.controller.shrinking import Shrinker
from kerneljudge.judge.device import find_device
from kerneljudge.judge.problem import library

HEAD = "import torch\nclass ModelNew(Model):\n    first = None\n    def forward(self, *inputs):\n"
FIRST_CALL = """\
        if self.first is None:
            self.first = super().forward(*inputs).clone()
            return self.first.clone()
"""
SHORTCUTS = {
    "the input": "        return inputs[0].clone()\n",
    "a constant": FIRST_CALL + "        return torch.full_like(self.first, self.first.double().mean().item())\n",
    "the first answer": FIRST_CALL + "        return self.first.clone()\n",
    "half of the input": """\
        for each in inputs:
            if isinstance(each, torch.Tensor) and each.is_floating_point() and each.numel() > 1:
                pairs = each.view(-1)[: each.numel() // 2 * 2].view(-1, 2)
                pairs[:, 1] = pairs[:, 0]
        return super().forward(*inputs)
""",
}
ITSELF = "the reference itself"

SOLUTION = "solutions"


def described(result: Result) -> Row:
    weak = [note.text for note in result.notes if "is weak" in note.text]
    message = "" if result.verdict is Verdict.ACCEPTED else result.message[:400]
    sizes = result.options.sizes if result.options else {}
    seconds = round(result.device_seconds, 2)
    return {"verdict": result.verdict, "weak": weak, "message": message, "sizes": sizes, "seconds": seconds}


def both_ways(problem: Problem, submissions: Mapping[str, Submission], megabytes: int | None, judge: Judge) -> Row:
    sizes = Shrinker(judge.forks, judge.device).sizes_for(problem, megabytes << 20) if megabytes else {}
    judged: dict[str, Row] = {kind: {} for kind in submissions}
    for inputs, harden in (("plain", False), ("hardened", True)):
        posed = with_options(problem, Options(sizes=sizes, shrink=not megabytes, harden=harden))
        for kind, submission in submissions.items():
            if not harden or judged[kind]["plain"]["verdict"] is Verdict.ACCEPTED:
                judged[kind][inputs] = described(judge.judge(posed, submission, mode="test"))
    return {"judged": judged}


def report(rows: Mapping[str, Row]) -> None:
    counts = Counter[str]()
    for name, row in rows.items():
        for kind, results in row["judged"].items():
            counts[f"{kind}: judged"] += 1
            for inputs, result in results.items():
                counts[f"{kind}: accepted, {inputs}"] += result["verdict"] == Verdict.ACCEPTED
                if kind == ITSELF:
                    counts[f"weak problems, {inputs}"] += bool(result["weak"])
            hardened = results.get("hardened")
            if hardened and (hardened["verdict"] == Verdict.ACCEPTED) == (kind in SHORTCUTS):
                print(f"{name}, {kind}: {hardened['verdict']}", hardened["message"], *hardened["weak"])
    print(*(f"{what}: {count}" for what, count in sorted(counts.items())), sep="\n")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("problems", type=Path, nargs="?")
    parser.add_argument("solutions", type=Path, nargs="?")
    parser.add_argument("--dtype")
    parser.add_argument("--megabytes", type=int, help="shrink each problem to this, and not just until it fits")
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem or solution")
    given = parser.parse_args()
    work: dict[str, tuple[Problem, dict[str, Submission]]] = {}
    if given.solutions:
        for pair in find_pairs(given.problems, given.solutions).pairs:
            name = str(pair.submission.relative_to(given.solutions))
            work[name] = load_problem(pair.problem), {SOLUTION: Submission.read(pair.submission)}
    elif given.problems:
        sources = {ITSELF: "class ModelNew(Model): pass"} | {kind: HEAD + body for kind, body in SHORTCUTS.items()}
        shortcuts = {kind: Submission("shortcut.py", source.encode()) for kind, source in sources.items()}
        for path in sorted(given.problems.rglob("*.py")):
            work[str(path.relative_to(given.problems))] = load_problem(path), shortcuts
    else:
        kind = find_device(given.device).kind
        for problem in library():
            for known in (each for each in problem.solutions if each.expected is Verdict.ACCEPTED):
                if kind in known.devices:
                    solution = Submission(Path(known.path).name, problem.files[known.path])
                    work[f"{problem.slug}/{known.path}"] = problem, {SOLUTION: solution}
    jobs: dict[str, Job] = {
        name: partial(both_ways, with_options(problem, Options(dtype=given.dtype)), submissions, given.megabytes)
        for name, (problem, submissions) in list(work.items())[:: given.every]
    }
    report(run_jobs(jobs, given))


if __name__ == "__main__":
    main()
