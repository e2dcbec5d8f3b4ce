"""`problem check`, which a problem must pass before it is published.

The controller (`check`) starts one confined inspector, which runs `referee.soundness` on each case, and then has
the judge rule on each known solution. The inspector shares its process with the problem's code, so the check finds
an author's mistakes and is no defence against an author's lies.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from kerneljudge.judge.problem.findings import Finding, Reason
from kerneljudge.judge.validation.report import ProblemReport, SolutionReport, ValidationError

__all__ = ["Finding", "ProblemReport", "Reason", "SolutionReport", "ValidationError", "check_problem"]

if TYPE_CHECKING:
    from kerneljudge.judge.validation.check import check_problem
else:

    def __getattr__(name: str) -> object:
        """On first use, since the light client reads reports and has no sandbox."""
        if name == "check_problem":
            return import_module(f"{__name__}.check").check_problem
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
