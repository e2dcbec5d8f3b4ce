"""A problem's own convention: the submission replaces functions that the reference's `forward` calls."""

import inspect
from collections.abc import Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any

from kerneljudge.judge.conventions import Convention, all_conventions, python_definition
from kerneljudge.judge.result import Verdict
from kerneljudge.judge.submission import Rejected
from kerneljudge.judge.text import say


class Functions(Convention):
    compiled = False
    order = 20
    on_request = True

    def __init__(self, names: Sequence[str] = ("functions",)) -> None:
        self._names = tuple(names)
        self.name = f"functions:{','.join(names)}"
        self.entry = names[0]
        self.definition = python_definition(self.entry)

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    def for_functions(self, names: Sequence[str]) -> Convention:
        return self if not names or any(each.entry == names[0] for each in all_conventions()) else Functions(names)

    def entry_in(self, submitted: Mapping[str, Any]) -> Any:
        return {name: submitted[name] for name in self.names}

    def adapt(self, entry: Any, reference: ModuleType, declarations: Sequence[str]) -> type:
        original = inspect.unwrap(reference.Model.forward)
        if unused := [name for name in self.names if name not in original.__code__.co_names]:
            text = say("The problem asks for $names, but its forward calls no such function.", names=", ".join(unused))
            raise Rejected(Verdict.COMPILE_ERROR, text)

        def forward(model: Any, *inputs: Any) -> Any:
            # A copy of the globals, so that a submission can still call the reference. Each case changes them.
            names = original.__globals__ | entry
            replaced = FunctionType(original.__code__, names, None, original.__defaults__, original.__closure__)
            return replaced(model, *inputs)

        return type("ModelNew", (reference.Model,), {"forward": forward})


CONVENTION = Functions()
