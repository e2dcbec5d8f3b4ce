"""The judge, with the rest of what a worker needs, in this process."""

from kerneljudge.judge.engine import Judge, Progress
from kerneljudge.judge.problem.importing import list_cases
from kerneljudge.judge.problem.model import Problem, ProblemError
from kerneljudge.judge.sandbox.trials import Trial, try_protections
from kerneljudge.judge.text import Text
from kerneljudge.judge.validation.check import check_problem
from kerneljudge.judge.validation.report import ProblemReport


class ProcessJudge(Judge):
    def check_problem(self, problem: Problem, *, progress: Progress | None = None) -> ProblemReport:
        return check_problem(self, problem, progress=progress)

    def list_cases(self, script: bytes) -> bytes | Text:
        with self.cancellable():
            try:
                listing: bytes | Text = list_cases(script, lambda: self.forks, lambda: self.cancelled)
            except ProblemError as error:
                listing = error.text
        return listing

    def try_protections(self, *, quick: bool = False) -> Trial:
        return try_protections(quick=quick)
