"""Other values for a reference's globals, written into its source so that what is derived from them follows."""

import ast
import difflib
import io
import tokenize
from collections import defaultdict
from collections.abc import Iterator, Mapping
from importlib.util import decode_source

from kerneljudge.judge.options import Size
from kerneljudge.judge.problem.model import ProblemError
from kerneljudge.judge.problem.outline import assignments, parse_python
from kerneljudge.judge.text import say

LISTED_NAMES = 12
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def resized(filename: str, source: bytes, sizes: Mapping[str, Size]) -> bytes:
    """Each statement that assigns to a size gets `; name = value` after it, so every line keeps its number."""
    statements = list(_global_assignments(parse_python(filename, source)))
    written = {name: value for statement in statements for name, value in assignments(statement)}
    known = list(dict.fromkeys(name for statement in statements for name in _assigned(statement)))
    for name, value in sizes.items():
        if name not in known:
            raise _unknown(filename, name, known)
        _check_kind(name, value, written.get(name))
    # The tree's columns count bytes of UTF-8.
    lines = decode_source(source).encode().split(b"\n")
    ends: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
    for statement in statements:
        added = "".join(f"; {name} = {_literal(name, sizes[name])}" for name in _assigned(statement) if name in sizes)
        if added and statement.end_lineno and statement.end_col_offset:
            ends[statement.end_lineno - 1].append((statement.end_col_offset, added))
    for number, additions in ends.items():
        pieces, start = [], 0
        for column, added in sorted(additions):
            pieces += [lines[number][start:column], added.encode()]
            start = column
        lines[number] = b"".join([*pieces, lines[number][start:]])
    return b"\n".join(lines).decode().encode(_encoding(source))


def literal_sizes(filename: str, source: bytes) -> list[str]:
    """The globals that are written out, and not derived from others."""
    pairs = (pair for each in _global_assignments(parse_python(filename, source)) for pair in assignments(each))
    derived = {name: any(isinstance(node, ast.Name) for node in ast.walk(value)) for name, value in pairs}
    return [name for name, is_derived in derived.items() if not is_derived]


def _global_assignments(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Assign | ast.AugAssign) or (isinstance(child, ast.AnnAssign) and child.value):
            yield child
        elif not isinstance(child, (*_SCOPES, ast.expr)):
            yield from _global_assignments(child)


def _assigned(statement: ast.stmt) -> list[str]:
    targets = statement.targets if isinstance(statement, ast.Assign) else [vars(statement)["target"]]
    nodes = (node for target in targets for node in ast.walk(target))
    return [node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def _literal(name: str, value: Size) -> str:
    if not isinstance(value, tuple):
        return ascii(value)
    # `(batch,) + shape` needs a tuple, and `[batch] + shape` a list.
    return f"{list(value)!a} if {name}.__class__ is [].__class__ else {value!a}"


def _check_kind(name: str, value: Size, written: ast.expr | None) -> None:
    """`n=1e6` or `n=1,000` would else fail somewhere inside torch."""
    match written:
        case ast.Constant(value=float()) if not isinstance(value, int | float):
            kind = say("a number")
        case ast.Constant(value=int()) if not isinstance(value, int):
            kind = say("a whole number")
        case ast.Tuple() | ast.List() if not isinstance(value, tuple):
            kind = say("a list, such as [64, 32]")
        case _:
            return
    raise ProblemError(say("The size $name must be $kind, not $value.", name=name, kind=kind, value=repr(value)))


def _unknown(filename: str, name: str, known: list[str]) -> ProblemError:
    if not known:
        return ProblemError(say("$file has no global $name, and no other that could be set.", file=filename, name=name))
    shown = dict.fromkeys([*difflib.get_close_matches(name, known[:1000]), *known])
    names = ", ".join(list(shown)[:LISTED_NAMES])
    return ProblemError(say("$file has no global $name. It has $names.", file=filename, name=name, names=names))


def _encoding(source: bytes) -> str:
    return tokenize.detect_encoding(io.BytesIO(source).readline)[0]
