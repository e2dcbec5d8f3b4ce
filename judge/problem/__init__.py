"""Problems: their format, and how to read one. Nothing here runs a problem's code or imports torch."""

from kerneljudge.judge.problem.loading import library, load_problem, problem_from_files, problem_from_upload
from kerneljudge.judge.problem.model import (
    Allclose,
    Arithmetic,
    Case,
    Difficulty,
    KnownSolution,
    Precision,
    Problem,
    ProblemError,
)
from kerneljudge.judge.problem.posing import with_options

__all__ = [
    "Allclose",
    "Arithmetic",
    "Case",
    "Difficulty",
    "KnownSolution",
    "Precision",
    "Problem",
    "ProblemError",
    "library",
    "load_problem",
    "problem_from_files",
    "problem_from_upload",
    "with_options",
]
