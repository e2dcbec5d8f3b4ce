"""A plain .cu or .cpp file with a function `solve`, whose parameters the problem declares."""

import re
from collections.abc import Sequence
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from kerneljudge.judge.conventions import Convention
from kerneljudge.judge.conventions.solve.starters import cutlass_starter, plain_starter
from kerneljudge.judge.conventions.solve.wrapper import GENERIC_HEADER, wrapper_source
from kerneljudge.judge.problem.entry import parse_entry
from kerneljudge.judge.problem.model import Problem


class Solve(Convention):
    name = "solve"
    entry = "solve"
    definition = re.compile(rb"\bsolve\s*\([^()]*\)\s*\{")
    compiled = True
    order = 1

    def adapt(self, entry: Any, reference: ModuleType, declarations: Sequence[str]) -> type:
        # By name, because it imports torch and the server reads this file.
        model: type = resolve_name(f"{__name__}.adapter:plain_model")(reference, declarations, entry)
        return model

    def starters(self, problem: Problem) -> dict[str, str]:
        if problem.calls.backward:
            # autograd cannot go through a plain function.
            return {}
        return {
            "solution.cu": plain_starter(problem, cuda=True),
            "solution.cpp": plain_starter(problem, cuda=False),
            "cutlass_kernel.cu": cutlass_starter(problem),
        }

    def with_wrapper(self, problem: Problem, main: str, source: bytes, *, cuda: bool) -> dict[str, bytes]:
        wrapper = wrapper_source(parse_entry(problem.entry), cuda=cuda, function=self.entry)
        headers = {"include/kerneljudge.h": GENERIC_HEADER.encode()}
        if problem.function == "solve":
            # LeetGPU's earlier starter code includes it, for the declaration of `solve`.
            headers["include/solve.h"] = b""
        return {main: source + wrapper.encode(), **headers}


CONVENTION = Solve()
