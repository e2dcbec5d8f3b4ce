"""From a candidate to what the judge takes. It imports no database, so that a limited process for it starts fast."""

import io
import tokenize
from contextlib import suppress

from kerneljudge.evaluation import Candidate
from kerneljudge.judge.options import Options
from kerneljudge.judge.problem import Problem, problem_from_files, with_options
from kerneljudge.judge.problem.vetting import vet


def problem_of(reference: str, options: Options) -> Problem:
    """Nothing of the sender or the request goes into it. So equal references meet the referee that a worker kept."""
    bare = problem_from_files("evaluation", {"reference.py": _as_python_file(reference)})
    return with_options(bare, options)


def try_problem(reference: str, options: Options) -> None:
    """Raises `ProblemError`. What passes this in a limited process is safe for a worker to read."""
    vet(problem_of(reference, options))


def file_of(candidate: Candidate) -> bytes:
    is_python = candidate.filename.lower().endswith(".py")
    return _as_python_file(candidate.source) if is_python else candidate.source.encode()


def _as_python_file(text: str) -> bytes:
    """In the encoding that its first lines name, such as `# coding: gbk`, since Python will read it so."""
    content = text.removeprefix("\ufeff").encode()
    with suppress(SyntaxError, LookupError, UnicodeError):
        return content.decode().encode(tokenize.detect_encoding(io.BytesIO(content).readline)[0])
    return content
