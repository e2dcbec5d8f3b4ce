"""Other people's formats. Each file here defines one `IMPORTER`, and is found by being here."""

from abc import ABC, abstractmethod
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import ClassVar

from kerneljudge.judge.problem.authoring import Draft


class Importer(ABC):
    """It reads files, and runs none of them."""

    # Where a path fits several importers, the lowest is taken.
    order: ClassVar[int]
    # The file that marks a folder as one problem. Users may name that file in place of its folder.
    marker: ClassVar[str | None] = None

    def recognizes(self, path: Path) -> bool:
        return self.marker is not None and (path / self.marker).is_file()

    @abstractmethod
    def draft(self, path: Path) -> Draft:
        """The problem at a path that it recognizes. Raises `ProblemError` with the reason if it cannot take it."""


@cache
def all_importers() -> tuple[Importer, ...]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return tuple(sorted((module.IMPORTER for module in modules), key=lambda each: each.order))


def importer_for(path: Path) -> Importer | None:
    return next((each for each in all_importers() if each.recognizes(path)), None)
