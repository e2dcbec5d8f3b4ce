"""What a Python file defines, read from its syntax tree without running it."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from kerneljudge.judge.files import MIB, lookalike_in
from kerneljudge.judge.problem.formula import FormulaError, Number, evaluate_node
from kerneljudge.judge.problem.model import ProblemError
from kerneljudge.judge.text import Text, say

MAX_SOURCE_BYTES = MIB


@dataclass(frozen=True)
class Outline:
    names: frozenset[str]
    # The globals that are plain arithmetic, which a manifest's formulas may use.
    numbers: dict[str, Number]


def not_utf8(filename: str) -> ProblemError:
    return ProblemError(say("$file is not UTF-8 text. Save it as UTF-8.", file=filename))


def parse_python(filename: str, source: bytes) -> ast.Module:
    if len(source) > MAX_SOURCE_BYTES:
        raise ProblemError(say("$file is too large: the limit for Python source is 1 MiB.", file=filename))
    reason: Text | str
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, filename)
    except SyntaxError as error:
        line, reason = error.lineno or 1, error.msg
        if reason.startswith("invalid") and error.text and error.offset:
            reason = lookalike_in(error.text[error.offset - 1 : error.offset]) or reason
    except ValueError as error:
        line, reason = 1, str(error)
    except (RecursionError, MemoryError):
        line, reason = 1, say("it is too long or too deeply nested")
    if source.decode(errors="replace").encode() != source and b"coding" not in source[:200]:
        raise not_utf8(filename)
    raise ProblemError(say("$file is not valid Python (line $line): $reason.", file=filename, line=line, reason=reason))


def outline(filename: str, source: bytes) -> Outline:
    tree = parse_python(filename, source)
    numbers: dict[str, Number] = {}
    for statement in tree.body:
        for name, value in assignments(statement):
            try:
                numbers[name] = evaluate_node(value, numbers)
            except FormulaError:
                numbers.pop(name, None)
    return Outline(frozenset(_global_names(tree)), numbers)


def parameter_lists(filename: str, source: bytes) -> dict[str, list[list[str]]]:
    """By top-level function, in the file's order: the names of the plain parameters in each of its definitions."""
    found: dict[str, list[list[str]]] = {}
    for statement in parse_python(filename, source).body:
        if isinstance(statement, ast.FunctionDef):
            found.setdefault(statement.name, []).append([parameter.arg for parameter in statement.args.args])
    return found


def _global_names(tree: ast.Module) -> Iterator[str]:
    waiting: list[ast.AST] = [tree]
    while waiting:
        match node := waiting.pop():
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Name(id=name, ctx=ast.Store()):
                yield name
            case ast.alias(name=name, asname=alias):
                yield alias or name
            case _:
                waiting.extend(ast.iter_child_nodes(node))


def assignments(statement: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match statement:
        case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
            yield name, value
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            pairs = zip(targets, values, strict=False)
            yield from ((target.id, value) for target, value in pairs if isinstance(target, ast.Name))
        case ast.Assign(targets=targets, value=value):
            yield from ((target.id, value) for target in targets if isinstance(target, ast.Name))
