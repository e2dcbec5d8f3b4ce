"""A reference without what its author is free to choose: layout, comments, docstrings, annotations and names."""

import ast
from collections.abc import Iterator
from itertools import count

from kerneljudge.judge.problem.loading import REQUIRED_NAMES
from kerneljudge.judge.problem.model import Problem
from kerneljudge.judge.problem.outline import parse_python

_MEANINGFUL = {*REQUIRED_NAMES, "truth", "check_output"}


def normal_form(problem: Problem) -> str:
    tree = parse_python(problem.reference, problem.files[problem.reference])
    return ast.unparse(_Normalizer().scope(tree))


class _Normalizer(ast.NodeTransformer):
    """Numbers the names of each scope in the order in which they are bound."""

    def __init__(self) -> None:
        self._scopes: list[dict[str, str]] = []
        self._attributes: dict[str, str] = {}

    def scope(self, node: ast.AST) -> ast.AST:
        names: dict[str, str] = {}
        numbers = count()
        for name, meaning in _bindings(node):
            if name not in _MEANINGFUL and name not in names:
                names[name] = meaning or f"v{len(self._scopes)}_{next(numbers)}"
        self._scopes.append(names)
        self.generic_visit(node)
        self._scopes.pop()
        return node

    def _renamed(self, name: str) -> str:
        return next((names[name] for names in reversed(self._scopes) if name in names), name)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.name, node.returns = self._renamed(node.name), None
        return self.scope(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        node.name = self._renamed(node.name)
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(self._renamed(node.id), node.ctx)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(self._renamed(node.arg), None)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id == "self":
            if isinstance(node.ctx, ast.Store):
                self._attributes.setdefault(node.attr, f"a{len(self._attributes)}")
            node.attr = self._attributes.get(node.attr, node.attr)
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        """Each use of an imported name is written out in full."""

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self.visit_Import(node)


def _bindings(scope: ast.AST) -> Iterator[tuple[str, str | None]]:
    """The names that a module or a function binds, each with its full name if it is imported."""
    waiting = list(ast.iter_child_nodes(scope))[::-1]
    while waiting:
        match node := waiting.pop():
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                yield name, None
                continue
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                yield name, None
            case ast.Import(names=aliases):
                yield from ((each.asname, each.name) for each in aliases if each.asname)
            case ast.ImportFrom(module=module, names=aliases):
                yield from ((each.asname or each.name, f"{module}.{each.name}") for each in aliases)
        waiting += list(ast.iter_child_nodes(node))[::-1]
