"""Other people's formats. Each file here defines one `IMPORTER`, and is found by being here."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import ClassVar

from kerneljudge.judge.problem.authoring import Draft
from kerneljudge.judge.problem.model import ProblemError
from kerneljudge.judge.text import say

LISTING_SCRIPT = "listing.py"
LISTING_FILE = "listing.json"
# An importer reads nothing that is more than this many folders above its problem.
REACH = 5


@dataclass(frozen=True)
class Unfinished:
    """A draft that waits for what the problem's own code says of its cases."""

    # Python that defines `list_cases()`. It runs in the sandbox, with no GPU.
    script: bytes
    # Takes what that function returned, as JSON.
    finish: Callable[[bytes], Draft]


class Importer(ABC):
    """It reads files, and runs none of them. Where only their code can tell the cases, it returns `Unfinished`."""

    # Where a path fits several importers, the lowest is taken.
    order: ClassVar[int]
    # The file that marks a folder as one problem. Users may name that file in place of its folder.
    marker: ClassVar[str | None] = None
    # Whether its collections hold other Python files, which are then not reported as failed problems.
    among_other_code: ClassVar[bool] = False

    def recognizes(self, path: Path) -> bool:
        return self.marker is not None and (path / self.marker).is_file()

    @abstractmethod
    def draft(self, path: Path) -> Draft | Unfinished:
        """The problem at a path that it recognizes. Raises `ProblemError` with the reason if it cannot take it."""


@cache
def all_importers() -> tuple[Importer, ...]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return tuple(sorted((module.IMPORTER for module in modules), key=lambda each: each.order))


def unknown_format(name: Path | str) -> ProblemError:
    text = say(
        "$name is in no format that the judge knows. A problem is a Python file with Model, get_inputs and "
        "get_init_inputs, or a folder with one of these: $markers.",
        name=name,
        markers=", ".join(each.marker for each in all_importers() if each.marker),
    )
    return ProblemError(text)


def importer_for(path: Path) -> Importer | None:
    return next((each for each in all_importers() if each.recognizes(path)), None)
