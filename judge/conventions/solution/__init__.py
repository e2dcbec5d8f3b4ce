"""Tensara's convention for a .cu file: as `solve`, with the name `solution`."""

import re

from kerneljudge.judge.conventions.solve import Solve
from kerneljudge.judge.problem.model import Problem


class Solution(Solve):
    name = entry = "solution"
    definition = re.compile(rb"\bsolution\s*\([^()]*\)\s*\{")
    order = 13
    on_request = True

    def starters(self, problem: Problem) -> dict[str, str]:
        return {}


CONVENTION = Solution()
