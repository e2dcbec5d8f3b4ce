"""Lets a submission import the problem under whatever name it had on the contestant's machine."""

import ast
import importlib.util
import sys
from collections.abc import Iterator
from types import ModuleType

_PROBLEM_NAMES = {"Model", "get_inputs", "get_init_inputs"}


def modules_taken_for_the_problem(source: bytes) -> Iterator[str]:
    """Those that Model or its inputs are taken from. A `*` counts where the file needs a Model and has none."""
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    owners = {
        ast.unparse(node.value) for node in nodes if isinstance(node, ast.Attribute) and node.attr in _PROBLEM_NAMES
    }
    lacks_model = any(isinstance(node, ast.Name) and node.id == "Model" for node in nodes)
    lacks_model &= not any(isinstance(node, ast.ClassDef) and node.name == "Model" for node in nodes)
    guarded = {id(line) for node in nodes if isinstance(node, ast.Try) for line in node.body}
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if (alias.asname or alias.name) in owners)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names = {alias.name for alias in node.names}
            if names & _PROBLEM_NAMES or ("*" in names and lacks_model and id(node) not in guarded):
                yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names if (alias.asname or alias.name) in owners)


def offer_module(name: str, module: ModuleType) -> None:
    """Make the problem importable under a name, unless something real has it."""
    parts = name.split(".")
    if not all(parts) or parts[0] in sys.modules or importlib.util.find_spec(parts[0]):
        return
    sys.modules[name] = module
    for depth in range(len(parts) - 1, 0, -1):
        package = sys.modules[".".join(parts[:depth])] = ModuleType(".".join(parts[:depth]))
        setattr(package, parts[depth], sys.modules[".".join(parts[: depth + 1])])
