"""The first reading of an uploaded problem, in a limited process. It imports no database, so that one starts fast."""

from kerneljudge.judge.conventions.practice import practice_files
from kerneljudge.judge.problem import Problem, problem_from_upload
from kerneljudge.judge.problem.vetting import vet


def admit(slug: str, filename: str, content: bytes) -> Problem:
    """Tries all that the server will do with the problem, so that nothing done later costs more than this did."""
    problem = vet(problem_from_upload(slug, filename, content))
    practice_files(problem)
    problem.to_zip()
    return problem
