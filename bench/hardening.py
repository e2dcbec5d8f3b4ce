"""What `--harden` rejects: shortcuts, which it should, and solutions that pass on the problem's own inputs.

python bench/hardening.py PROBLEMS [SOLUTIONS] [--device NAME] [--megabytes N] [--every N] [--first N]

With one folder, four shortcuts are judged on each problem in it. With two, the solutions are, paired by name. Whatever
is accepted is judged again with hardened inputs. Each row is printed as one line of JSON, and then the counts.
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from kerneljudge.judge import Flag, Judge, Options, Problem, Result, Submission, Verdict, load_problem, with_options
from kerneljudge.judge.batch import find_pairs
from kerneljudge.judge.controller.shrinking import Shrinker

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

Job = tuple[Path, str, Submission]


def shortcut_jobs(problems: list[Path]) -> Iterator[Job]:
    for path in problems:
        yield path, ITSELF, Submission("itself.py", b"class ModelNew(Model): pass")
        yield from ((path, name, Submission("shortcut.py", (HEAD + body).encode())) for name, body in SHORTCUTS.items())


def described(result: Result) -> dict[str, Any]:
    weak = [note.text for note in result.notes if "is weak" in note.text and Flag.WEAK_PROBLEM in result.flags]
    message = "" if result.verdict is Verdict.ACCEPTED else result.message[:400]
    return {"verdict": result.verdict, "weak": weak, "message": message, "seconds": round(result.device_seconds, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", type=Path)
    parser.add_argument("solutions", type=Path, nargs="?")
    parser.add_argument("--device")
    parser.add_argument("--dtype")
    parser.add_argument("--megabytes", type=int, help="shrink each problem to this, and not just until it fits")
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem or solution")
    parser.add_argument("--first", type=int, default=0, help="starting at this one, so that runs can share the work")
    arguments = parser.parse_args()
    chosen = slice(arguments.first, None, arguments.every)
    if arguments.solutions:
        pairs = find_pairs(arguments.problems, arguments.solutions).pairs[chosen]
        jobs = [(pair.problem, str(pair.submission), Submission.read(pair.submission)) for pair in pairs]
    else:
        jobs = list(shortcut_jobs(sorted(arguments.problems.rglob("*.py"))[chosen]))
    counts, started = Counter[str](), time.monotonic()
    with Judge(arguments.device) as judge:

        @cache
        def sized(path: Path) -> Problem:
            problem = with_options(load_problem(path), Options(dtype=arguments.dtype))
            if not arguments.megabytes:
                return with_options(problem, Options(shrink=True))
            sizes = Shrinker(judge.forks, judge.device).sizes_for(problem, arguments.megabytes << 20)
            return with_options(problem, Options(sizes=sizes))

        for path, name, submission in jobs:
            kind = "solutions" if arguments.solutions else name
            row: dict[str, Any] = {"problem": path.stem, "submission": name}
            for inputs, harden in (("plain", False), ("hardened", True)):
                result = judge.judge(with_options(sized(path), Options(harden=harden)), submission, mode="test")
                row[inputs] = described(result)
                counts[f"{kind}, {inputs}, judged"] += 1
                if result.verdict is not Verdict.ACCEPTED:
                    break
                counts[f"{kind}, {inputs}, accepted"] += 1
                if name == ITSELF:
                    counts[f"problems, {inputs}, flagged as weak"] += Flag.WEAK_PROBLEM in result.flags
            print(json.dumps(row), flush=True)
    print(*(f"{what}: {count}" for what, count in sorted(counts.items())), sep="\n")
    print(f"{time.monotonic() - started:.0f} s on {judge.device.name}")


if __name__ == "__main__":
    main()
