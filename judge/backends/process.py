"""The judge, with the rest of what a worker needs, in this process."""

from kerneljudge.judge.engine import Judge, Progress
from kerneljudge.judge.problem.model import Problem
from kerneljudge.judge.sandbox.trials import Trial, try_protections
from kerneljudge.judge.validation.check import check_problem
from kerneljudge.judge.validation.report import ProblemReport


class ProcessJudge(Judge):
    def check_problem(self, problem: Problem, *, progress: Progress | None = None) -> ProblemReport:
        return check_problem(self, problem, progress=progress)

    def try_protections(self, *, quick: bool = False) -> Trial:
        return try_protections(quick=quick)
