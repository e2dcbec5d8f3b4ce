"""LeetGPU's convention for Python: a function `solve` with the parameters of the problem's `entry`."""

from collections.abc import Sequence
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from kerneljudge.judge.conventions import Convention, python_definition


class PythonSolve(Convention):
    name = "python_solve"
    entry = "solve"
    definition = python_definition(entry)
    compiled = False
    order = 11
    on_request = True

    def adapt(self, entry: Any, reference: ModuleType, declarations: Sequence[str]) -> type:
        # By name, because it imports torch and the server reads this file.
        model: type = resolve_name("kerneljudge.judge.conventions.solve.adapter:python_model")(
            reference, declarations, entry
        )
        return model


CONVENTION = PythonSolve()
