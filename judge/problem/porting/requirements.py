"""What a problem's code needs of the machine, as far as its text shows."""

import ast
import importlib.util
import re
from collections.abc import Iterator
from typing import Any

from kerneljudge.judge.languages import gpu_packages
from kerneljudge.judge.problem.model import ProblemError
from kerneljudge.judge.problem.outline import parse_python
from kerneljudge.judge.text import Text, say

# A server or a light client may lack them.
_ON_EVERY_WORKER = {"numpy", "torch"}
_AMD_PACKAGES = {"aiter", "amdsmi", "hip", "rocshmem"}
# cuBLAS multiplies such matrices only on Blackwell.
_BLOCK_SCALED = re.compile(rb"float4_e2m1fn_x2|BlockWise1x(16|32)")


def several_gpus() -> ProblemError:
    return ProblemError(say("It needs several GPUs, and the judge gives a submission one."))


def require_packages(reference: bytes) -> None:
    if reason := lacking_packages("reference.py", reference):
        raise ProblemError(reason)


def lacking_packages(name: str, source: bytes, own: frozenset[str] = frozenset()) -> Text | None:
    """A kernel language is not lacking: it may be installed only where the GPUs are."""
    needed = set(_imports(parse_python(name, source))) - own
    if for_amd := sorted(needed & _AMD_PACKAGES):
        return say("It needs $package, which runs only on AMD GPUs.", package=for_amd[0])
    if missing := sorted(
        each for each in needed - gpu_packages() - _ON_EVERY_WORKER if not importlib.util.find_spec(each)
    ):
        return say(
            "It needs a package that is missing: $packages. Install it here and on the workers, then import again.",
            packages=", ".join(missing),
        )
    return None


def rules_for(reference: bytes) -> dict[str, Any]:
    """The manifest's `rules`, if it needs any."""
    return (
        {"rules": {"architecture": "sm_100"}} if b"scaled_mm" in reference and _BLOCK_SCALED.search(reference) else {}
    )


def _imports(tree: ast.Module) -> Iterator[str]:
    waiting: list[ast.AST] = [tree]
    while waiting:
        match node := waiting.pop():
            case ast.Import(names=names):
                yield from (alias.name.partition(".")[0] for alias in names)
            case ast.ImportFrom(module=str(module), level=0):
                yield module.partition(".")[0]
            case ast.Try(handlers=[handler, *_]) if not isinstance(handler.body[-1], ast.Raise):
                # The code goes on without what it imports here.
                pass
            case ast.FunctionDef(name=name) if name.endswith("_jax"):
                # A second reference, which the judge never calls.
                pass
            case _:
                waiting.extend(ast.iter_child_nodes(node))
