"""The convention of SOL-ExecBench and flashinfer-bench: a function `run` that returns its outputs, or is passed them.

The outputs are the last arguments of `forward`. A solution that comes as JSON gets such a function added.
"""

import inspect
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from kerneljudge.judge.conventions import Convention, python_definition
from kerneljudge.judge.problem.entry import parse_entry


class Run(Convention):
    name = entry = "run"
    definition = python_definition(entry)
    compiled = False
    order = 14
    on_request = True

    def adapt(self, entry: Any, reference: ModuleType, declarations: Sequence[str]) -> type:
        parameters = parse_entry(declarations)
        outputs = [parameter.name for parameter in parameters if parameter.is_output]
        inputs = len(parameters) - len(outputs) if parameters else None
        is_passed_outputs = getattr(entry, "destination_passing_style", None)
        if is_passed_outputs is None:
            is_passed_outputs = _needed_arguments(entry) == len(parameters) > 0

        def forward(model: Any, *arguments: Any) -> Any:
            if is_passed_outputs:
                entry(*arguments)
                return arguments[inputs:]
            answer = entry(*arguments[:inputs])
            if isinstance(answer, dict) and outputs:
                # An output that has the name of an input has a suffix here.
                return [answer.get(name, answer.get(name.removesuffix("_out"))) for name in outputs]
            return answer

        return type("ModelNew", (reference.Model,), {"forward": forward})


CONVENTION = Run()


def _needed_arguments(function: Any) -> int | None:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        # A function of an extension has no signature.
        return None
    return sum(each.kind <= each.POSITIONAL_OR_KEYWORD and each.default is each.empty for each in parameters)
