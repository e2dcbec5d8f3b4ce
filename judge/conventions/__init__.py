"""How a submission is called. Each folder here defines one `CONVENTION`, and is found by being here."""

import itertools
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath
from pkgutil import iter_modules
from types import ModuleType
from typing import Any, ClassVar

from kerneljudge.judge.files import suffix
from kerneljudge.judge.languages import is_compiled, main_suffixes
from kerneljudge.judge.problem.model import Problem
from kerneljudge.judge.solution_json import ENTRY_FILE
from kerneljudge.judge.submission import SubmissionError
from kerneljudge.judge.text import Text, say

_PREFERRED_STEMS = ("submission", "solution", "main", "__init__")


class Convention(ABC):
    """All of this works without torch."""

    name: str
    # The name that a submission defines, and how a file's text shows that it does.
    entry: str
    definition: re.Pattern[bytes]
    # Whether the entry is a function in a compiled file, and not a name in a Python file.
    compiled: ClassVar[bool]
    # Where a submission fits several conventions, or none, the lowest is taken.
    order: ClassVar[int]
    # Whether it is only for a problem whose manifest has its entry as the `function`.
    on_request: ClassVar[bool] = False
    # More names under which its submissions import the reference.
    modules: ClassVar[tuple[str, ...]] = ()

    @property
    def names(self) -> tuple[str, ...]:
        """All that a submission must define."""
        return (self.entry,)

    def for_functions(self, names: Sequence[str]) -> "Convention":
        """As it is for a problem whose `function` has these names."""
        return self

    def entry_in(self, submitted: Mapping[str, Any]) -> Any:
        """What `adapt` takes from a Python file's globals."""
        return submitted[self.entry]

    def is_defined_in(self, name: str, source: bytes) -> bool:
        return self.compiled == is_compiled(name) and bool(self.definition.search(source))

    @abstractmethod
    def adapt(self, entry: Any, reference: ModuleType, declarations: Sequence[str]) -> type:
        """In a confined process: a class that is built and called as the problem's `Model` is.

        `entry` is the Python object of that name, or the path of the compiled library.
        """

    def starters(self, problem: Problem) -> dict[str, str]:
        """By file name. Each runs as it is."""
        return {}

    def missing(self, file: str) -> Text:
        return say("$file does not define $names.", file=file, names=self.entry)

    def with_wrapper(self, problem: Problem, main: str, source: bytes, *, cuda: bool) -> dict[str, bytes]:
        """For a compiled entry: the main file with the code that calls it, and the headers that this code needs."""
        return {main: source}

    def hint(self, file: str, source: bytes) -> Text | None:
        """For a file that could not be loaded: a usual mistake of this convention that it makes."""
        return None


@cache
def all_conventions() -> tuple[Convention, ...]:
    folders = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__) if module.ispkg)
    return tuple(sorted((folder.CONVENTION for folder in folders), key=lambda each: each.order))


def convention_of(main: str, files: Mapping[str, bytes], function: str | None = None) -> Convention:
    """`function` is the problem's. A Python file may take its entry from another file of its zip, so a mention there
    is the second choice."""
    asked = re.findall(r"\w+", function or "")
    known = (each.for_functions(asked) for each in all_conventions())
    offered = (each for each in known if each.entry in asked or not each.on_request)
    fitting = [each for each in offered if each.compiled == is_compiled(main)]
    defined = (each for each in fitting if each.is_defined_in(main, files.get(main, b"")))
    fitting_first = sorted(fitting, key=lambda each: each.entry not in asked)
    mentioned = (each for each in fitting_first if any(each.entry.encode() in source for source in files.values()))
    return next(itertools.chain(defined, mentioned), fitting_first[0])


def python_definition(name: str) -> re.Pattern[bytes]:
    """How a file's text shows that it defines a function at its top level."""
    return re.compile(rb"^(?:\xef\xbb\xbf)?(?:def[ \t]+%b[ \t]*\(|%b[ \t]*=)" % ((name.encode(),) * 2), re.MULTILINE)


def convention_named(name: str) -> Convention:
    functions = re.findall(r"\w+", name.partition(":")[2])
    return next(found for each in all_conventions() if (found := each.for_functions(functions)).name == name)


def defines_entry(name: str, source: bytes) -> bool:
    return any(each.is_defined_in(name, source) for each in all_conventions())


def starters(problem: Problem) -> dict[str, str]:
    """By file name, the compiled ones first. All but the PyTorch one have an empty kernel to fill in."""
    if own := problem.starters:
        return own
    ordered = sorted(all_conventions(), key=lambda each: not each.compiled)
    return {name: code for each in ordered for name, code in each.starters(problem).items()}


def main_file(files: Mapping[str, bytes]) -> str:
    """The file to start from: the one that defines an entry."""
    if ENTRY_FILE in files and b"run.destination_passing_style" in files[ENTRY_FILE]:
        return ENTRY_FILE
    sources = [name for name in files if suffix(name) in main_suffixes()]
    if len(sources) == 1:
        return sources[0]
    found = ([name for name in sources if each.is_defined_in(name, files[name])] for each in all_conventions())
    candidates = next(filter(None, found), [])
    if not candidates:
        raise SubmissionError(
            say("The zip needs a .py file that defines ModelNew, or a .cu or .cpp file that defines solve.")
        )
    preferred = [name for name in candidates if PurePosixPath(name).stem in _PREFERRED_STEMS]
    if len(preferred or candidates) > 1:
        raise SubmissionError(
            say(
                "The zip holds several solutions: $names. Remove all but one, or name the right one $name.",
                names=", ".join(sorted(candidates)[:5]),
                name="submission" + suffix(candidates[0]),
            )
        )
    return (preferred or candidates)[0]
