"""What is refused of a new problem although it loads. A stored one is never vetted, so it always opens again."""

import ast
import io
import re
import tokenize
from contextlib import suppress
from itertools import islice

from kerneljudge.judge.problem.loading import STATEMENT
from kerneljudge.judge.problem.model import MANIFEST, Problem, ProblemError
from kerneljudge.judge.problem.outline import not_utf8, parse_python
from kerneljudge.judge.text import say

# The server parses a reference again for its starter code, and writes parts of it out by recursion.
MAX_REFERENCE_TOKENS = 50_000
MAX_REFERENCE_DEPTH = 150
# Each has its own copy of the pictures.
MAX_STATEMENTS = 20
# Each is a column of the table of cases.
MAX_SIZES = 100

_OTHER_TOOLS = ("pyproject.toml", "ruff.toml")
# Notepad adds .txt, and Windows hides it.
_NEARLY_A_MANIFEST = re.compile(r"[^/]*\.toml(\.txt)?|problem\.(txt|tom|tml)", re.IGNORECASE)
_NEARLY_A_STATEMENT = re.compile(
    r"statement(?:[._-](?P<language>(?!md\.)[a-z]{2,3})(?:[_-]\w+)?)?\.(md|markdown|txt|md\.txt)", re.IGNORECASE
)
_LANGUAGES_BY_NICKNAME = {"cn": "zh", "ch": "zh", "chs": "zh", "eng": "en"}


def vet(problem: Problem) -> Problem:
    """Refuse what would be passed over in silence: a problem without its manifest has no hidden cases."""
    for name in problem.files:
        if (meant := _meant_name(name)) and meant not in problem.files:
            raise ProblemError(say("$file would not be read. Rename it to $name.", file=name, name=meant))
    try:
        # Python passes over a comment in another encoding, but a page cannot show it.
        _ = problem.reference_source
    except (SyntaxError, UnicodeDecodeError) as error:
        raise not_utf8(problem.reference) from error
    _check_reference(problem)
    _check_sizes(problem)
    if len(problem.statements) > MAX_STATEMENTS:
        raise ProblemError(say("Too many statements: the limit is $limit languages.", limit=MAX_STATEMENTS))
    return problem


def _check_reference(problem: Problem) -> None:
    file, tokens = problem.reference, tokenize.generate_tokens(io.StringIO(problem.reference_source).readline)
    # Before Python 3.12 this is not the compiler's own tokenizer, which has accepted the file.
    with suppress(tokenize.TokenError, SyntaxError):
        if next(islice(tokens, MAX_REFERENCE_TOKENS, None), None):
            raise ProblemError(
                say("$file is too long: the limit is $limit tokens.", file=file, limit=MAX_REFERENCE_TOKENS)
            )
    level: list[ast.AST] = [parse_python(file, problem.files[file])]
    for _ in range(MAX_REFERENCE_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise ProblemError(
            say("$file is nested too deeply: the limit is $limit levels.", file=file, limit=MAX_REFERENCE_DEPTH)
        )


def _check_sizes(problem: Problem) -> None:
    sizes = [size for cases in problem.cases.values() for case in cases for size in case.sizes.items()]
    if len(dict(sizes)) > MAX_SIZES:
        raise ProblemError(say("The cases set too many different sizes: the limit is $limit.", limit=MAX_SIZES))
    for name, size in sizes:
        for value in size if isinstance(size, list) else [size]:
            if isinstance(value, int) and not -(2**63) <= value < 2**64:
                raise ProblemError(say("The size $name does not fit in 64 bits.", name=name))


def _meant_name(name: str) -> str | None:
    if _NEARLY_A_MANIFEST.fullmatch(name) and name not in _OTHER_TOOLS:
        return MANIFEST
    if not (found := _NEARLY_A_STATEMENT.fullmatch(name)):
        return None
    language = (found["language"] or "en").lower()
    if STATEMENT.fullmatch(name) and language not in _LANGUAGES_BY_NICKNAME:
        return name
    return f"statement.{_LANGUAGES_BY_NICKNAME.get(language, language)}.md"
