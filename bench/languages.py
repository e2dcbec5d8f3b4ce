"""How long a `test` verdict holds the GPU in each kernel language, the first time and the second.

    python -m bench.languages --out rows.jsonl [--at-once 5]

Another entrant sends the file first, so that the runner has done its imports, as a server's has.
"""

from dataclasses import replace
from functools import partial

from bench.rows import Row, parser_for, run_jobs
from kerneljudge.judge import Judge, Submission, load_problem

ADD = load_problem("vector-add")
COMPILED = b"""
import torch

class ModelNew(torch.nn.Module):
    @torch.compile(dynamic=False)
    def forward(self, a, b):
        return a + b
"""


def held(submission: Submission, judge: Judge) -> Row:
    results = [judge.judge(ADD, replace(submission, entrant=each), mode="test") for each in ("other", "ada", "ada")]
    return {
        "gpu_seconds": [round(result.device_seconds, 2) for result in results[1:]],
        "build_seconds": [round(result.build_seconds, 2) for result in results[1:]],
        "verdicts": [result.verdict for result in results],
        "message": results[-1].message,
    }


def main() -> None:
    files = {path.rpartition("/")[2]: code for path, code in ADD.files.items() if "/accepted/in_" in path}
    files["compiled.py"] = COMPILED
    jobs = {name: partial(held, Submission(name, code)) for name, code in files.items()}
    run_jobs(jobs, parser_for(__doc__, "cuda").parse_args())


if __name__ == "__main__":
    main()
