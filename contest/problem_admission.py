"""The first reading of an uploaded problem, in a limited process. It imports no database, so that one starts fast."""

from collections.abc import Mapping
from pathlib import Path

from kerneljudge.judge.conventions.practice import practice_files
from kerneljudge.judge.problem import Problem, uploads
from kerneljudge.judge.problem.normal_form import normal_form
from kerneljudge.judge.problem.vetting import vet


def admit(scratch: Path, slug: str, filename: str, content: bytes, attachments: Mapping[str, bytes]) -> Problem:
    return _tried(uploads.with_attachments(uploads.problem_in_upload(slug, filename, content, scratch), attachments))


def admit_completed(scratch: Path, provisional: Problem, listing: bytes) -> Problem:
    return _tried(uploads.completed(provisional, listing, scratch))


def _tried(problem: Problem) -> Problem:
    """Tries all that the server will do with the problem, so that nothing done later costs more than this did."""
    vet(problem)
    practice_files(problem)
    normal_form(problem)
    problem.to_zip()
    return problem
