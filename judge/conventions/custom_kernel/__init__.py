"""GPU MODE's convention: a Python function `custom_kernel`, which takes all inputs as one value."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

from kerneljudge.judge.conventions import Convention, python_definition


class CustomKernel(Convention):
    name = entry = "custom_kernel"
    definition = python_definition(entry)
    compiled = False
    order = 10
    on_request = True
    modules = ("task", "utils")

    def adapt(self, entry: Any, reference: ModuleType, declarations: Sequence[str]) -> type:
        def forward(model: Any, *inputs: Any) -> Any:
            output = entry(inputs[0] if len(inputs) == 1 else inputs)
            # An imported problem's model knows the types that its outputs must have.
            return model.converted(output) if getattr(model, "output_types", None) else output

        return type("ModelNew", (reference.Model,), {"forward": forward})


CONVENTION = CustomKernel()
