"""KernelBench's convention: a Python class `ModelNew`, used like the problem's `Model`."""

import re
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from kerneljudge.judge.conventions import Convention
from kerneljudge.judge.conventions.model_new.starters import python_starters
from kerneljudge.judge.problem.model import Problem
from kerneljudge.judge.text import Text, say


class ModelNew(Convention):
    name = "model_new"
    entry = "ModelNew"
    definition = re.compile(
        rb"^(?:\xef\xbb\xbf)?[ \t]*(?:class[ \t]+ModelNew\b|ModelNew[ \t]*=|from .{1,200} as ModelNew\b)", re.MULTILINE
    )
    compiled = False
    order = 0

    def adapt(self, entry: Any, reference: ModuleType, declarations: Sequence[str]) -> type:
        model: type = entry
        return model

    def starters(self, problem: Problem) -> dict[str, str]:
        return python_starters(problem)

    def missing(self, file: str) -> Text:
        return say(
            "$file does not define ModelNew. Add a class ModelNew(torch.nn.Module) that takes the same "
            "arguments as the problem's Model, in __init__ and in forward.",
            file=file,
        )

    def hint(self, file: str, source: bytes) -> Text | None:
        if not re.search(rb"\bclass Model\b", source) or b"ModelNew" in source:
            return None
        return say(
            "$file does not define ModelNew, only Model. Rename your class to ModelNew: Model is the problem's.",
            file=file,
        )


CONVENTION = ModelNew()
