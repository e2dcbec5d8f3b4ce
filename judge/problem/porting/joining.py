"""A collection's Python files become one reference, between a prelude and the importer's harness."""

import ast
import builtins
import keyword
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from importlib.util import decode_source

from kerneljudge.judge.problem.model import ProblemError
from kerneljudge.judge.problem.outline import assignments, not_utf8, outline, parse_python
from kerneljudge.judge.text import say

# Some licences ask that a changed file says so.
_NOTICE = "# `kerneljudge problem import` has joined the files below, and changed their imports, seeds and device."
_PRELUDE = '''
import functools
import sys
from contextlib import contextmanager
from random import getrandbits

import torch

JUDGE_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
seed_offsets = []


@contextmanager
def secret_seeds():
    """Meanwhile every seed is moved by one new secret."""
    seed_offsets.append(getrandbits(62))
    try:
        yield
    finally:
        seed_offsets.pop()


def fresh_seed(seed, bits):
    return (int(seed) + seed_offsets[-1]) % 2**bits if seed_offsets and hasattr(seed, "__index__") else seed
'''
# With the bits that each takes.
_SEEDERS = {"manual_seed": 63, "manual_seed_all": 63, "default_rng": 63, "Random": 63, "seed": 32, "RandomState": 32}

# The line and the column in bytes at which it starts, those at which it ends, and the new text.
Edit = tuple[int, int, int, int, str]


def join(sources: Mapping[str, bytes], harness: str, *, base: str = "", modules: Collection[str] = ()) -> bytes:
    """`sources` are by file name, in the order of their imports. `base` stands in for the `modules` that they import.

    Their seeds become secret, and their "cuda" becomes the judge's device. A name that the harness has too gets a `_`.
    """
    own = {*modules, *(name.removesuffix(".py") for name in sources)}
    trees = {name: parse_python(name, source) for name, source in sources.items()}
    _refuse_double_definitions(trees)
    taken = {name for name, _ in _definitions(ast.parse(_PRELUDE + harness))} | {"check_output", "truth"}
    clashing = taken & {name for tree in trees.values() for name, _ in _definitions(tree)}
    futures = {ast.unparse(node) for tree in trees.values() for node in tree.body if _is_future(node)}
    parts = ["\n".join([_NOTICE, *sorted(futures), _PRELUDE]), base]
    for name, source in sources.items():
        text = _edited(name, source, trees[name], own)
        for word in clashing:
            text = re.sub(rf"(?<![\w.]){word}\b", f"{word}_", text)
        parts.append(f"# ---- {name}\n\n{text}")
    parts.append(f"# ---- How the judge calls the code above\n{harness}")
    return ("\n\n\n".join(part.strip("\n") for part in parts if part) + "\n").encode()


def globals_for(sizes: Iterable[str], reference: bytes) -> dict[str, str]:
    """For each size, the name of a global to hold it. That must hide nothing that the reference uses."""
    used = {*dir(builtins), *keyword.kwlist, *outline("reference.py", reference).names}
    used |= {"check_output", "truth"}
    names = {}
    for size in dict.fromkeys(sizes):
        name = re.sub(r"\W|^(?=\d)|^$", "_", size, flags=re.ASCII)
        while name in used:
            name += "_"
        used.add(name)
        names[size] = name
    return names


def with_sizes(reference: bytes, names: Mapping[str, str]) -> bytes:
    """Adds those globals, and `case_sizes`, which gives them under the collection's names."""
    table = "".join(f"        {size!r}: {name},\n" for size, name in names.items())
    lines = ["# Each case sets these.", *(f"{name} = None" for name in names.values()), "", ""]
    lines += ["def case_sizes():", f"    sizes = {{\n{table}    }}"]
    lines += ["    return {name: size for name, size in sizes.items() if size is not None}", ""]
    return reference + b"\n\n" + "\n".join(lines).encode()


def _edited(name: str, source: bytes, tree: ast.Module, own: Collection[str]) -> str:
    try:
        lines = decode_source(source).encode().split(b"\n")
    except (SyntaxError, UnicodeDecodeError) as error:
        raise not_utf8(name) from error
    for first, start, last, end, text in sorted(_edits(tree, own), reverse=True):
        line = lines[first - 1][:start] + text.encode() + lines[last - 1][end:]
        lines[first - 1 : last] = [] if line == b"pass" else [line]
    return b"\n".join(lines).decode()


def _edits(tree: ast.Module, own: Collection[str]) -> Iterator[Edit]:
    waiting: list[ast.AST] = [tree]
    while waiting:
        match node := waiting.pop():
            case ast.JoinedStr() | ast.MatchValue():
                continue
            case ast.ImportFrom(module=module, names=names) if _is_future(node) or _top(module) in own:
                yield _replacing(node, "; ".join(f"{n.asname} = {n.name}" for n in names if n.asname) or "pass")
            case ast.Import(names=names) if any(alias.name in own for alias in names):
                lines = (
                    f"{n.asname or n.name} = sys.modules[__name__]" if n.name in own else f"import {ast.unparse(n)}"
                    for n in names
                )
                yield _replacing(node, "; ".join(lines))
            case ast.Constant(value="cuda" | "cuda:0"):
                yield _replacing(node, "JUDGE_DEVICE")
            case ast.Attribute(
                value=ast.Attribute(value=ast.Name(id="torch"), attr="cuda") as cuda, attr="synchronize"
            ):
                yield _replacing(cuda, "getattr(torch, JUDGE_DEVICE)")
            case ast.Call(func=ast.Attribute(attr="cuda") as method, args=[], keywords=[]):
                last, end = _end(method)
                yield last, end - len("cuda"), *_end(node), "to(JUDGE_DEVICE)"
            case ast.Call(
                func=ast.Attribute(
                    value=ast.Name(id="nn") | ast.Attribute(value=ast.Name(id="torch"), attr="nn"), attr="Linear"
                ) as layer,
                args=arguments,
            ) if len(arguments) < 4:
                # Some references build their layers in every call. On the host, large ones take seconds to draw.
                yield _replacing(layer, f"functools.partial({ast.unparse(layer)}, device=JUDGE_DEVICE)")
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)) if name in _SEEDERS:
                for seed in [*node.args, *(each.value for each in node.keywords if each.arg == "seed")][:1]:
                    yield seed.lineno, seed.col_offset, seed.lineno, seed.col_offset, "fresh_seed("
                    yield *_end(seed), *_end(seed), f", {_SEEDERS[name]})"
        waiting.extend(ast.iter_child_nodes(node))


def _replacing(node: ast.stmt | ast.expr, text: str) -> Edit:
    return node.lineno, node.col_offset, *_end(node), text


def _end(node: ast.stmt | ast.expr) -> tuple[int, int]:
    return node.end_lineno or 0, node.end_col_offset or 0


def _top(module: str | None) -> str:
    return (module or "").partition(".")[0]


def _is_future(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def _definitions(tree: ast.Module) -> Iterator[tuple[str, ast.AST]]:
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        yield from assignments(node)


def _refuse_double_definitions(trees: Mapping[str, ast.Module]) -> None:
    seen: dict[str, tuple[str, ast.AST]] = {}
    for file, tree in trees.items():
        for name, node in dict(_definitions(tree)).items():
            other, earlier = seen.setdefault(name, (file, node))
            if other != file and not name.startswith("__") and ast.dump(earlier) != ast.dump(node):
                text = say("$file and $other both define $name. Rename one.", file=file, other=other, name=name)
                raise ProblemError(text)
