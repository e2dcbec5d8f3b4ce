"""What torch's own headers include, declare and call, read as text in less time than a preprocessor takes.

It errs on the wide side: every branch of an `#if` counts, and a name counts for each namespace that its file opens.
"""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

OPERATOR_FOLDER = "ATen/ops/"

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.MULTILINE)
_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
# Torch does not indent what is directly inside a namespace. Group 1 is what comes before a body, value or parameters.
_UNINDENTED = re.compile(
    r"^(?!namespace\b|template.*[>,<]$|(?:struct|class) [\w ]+;)(?:template.*?> )?([A-Za-z_][^(={;]*)", re.MULTILINE
)
_DECLARED_BY_MACRO = re.compile(r"^[A-Z][A-Z0-9_]+\(\s*(\w+)", re.MULTILINE)


class Header:
    """Of torch or pybind11. There is one instance for each file."""

    def __init__(self, torch_include: Path, path: Path) -> None:
        self._torch_include = torch_include
        self._path = path
        self._text = _COMMENT.sub("", path.read_text("latin-1"))

    @property
    def name(self) -> str:
        return str(self._path.relative_to(self._torch_include))

    @cached_property
    def included_names(self) -> list[str]:
        return [name for name in _INCLUDE.findall(self._text) if not name.startswith(OPERATOR_FOLDER)]

    @cached_property
    def included(self) -> list["Header"]:
        beside = self.name.rpartition("/")[0]
        names = ((name, f"{beside}/{name}") for name in self.included_names)
        found = (
            find_header(self._torch_include, name) or find_header(self._torch_include, near) for name, near in names
        )
        return [header for header in found if header]

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self._text))

    @cached_property
    def macros(self) -> frozenset[str]:
        return frozenset(re.findall(r"#[ \t]*define[ \t]+(\w+)", self._text))

    @cached_property
    def namespaces(self) -> frozenset[str]:
        """The innermost name of each that it opens."""
        return frozenset(re.findall(r"^namespace (?:\w+::)*(\w+) \{", self._text, re.MULTILINE)) - {"std"}

    @cached_property
    def declared(self) -> frozenset[str]:
        heads = (re.split(r"\s:\s|\sfinal\b", head)[0] for head in _UNINDENTED.findall(self._text))
        names = [name for head in heads for name in re.findall(r"\w+", head)[-1:]]
        return frozenset(names + _DECLARED_BY_MACRO.findall(self._text))

    @cached_property
    def called(self) -> frozenset[str]:
        """Names that may be free functions."""
        return frozenset(re.findall(r"(?<![\w.>])(\w+)[(<]", self._text) + re.findall(r"::(\w+)", self._text))


@cache
def find_header(torch_include: Path, name: str) -> Header | None:
    for root in (torch_include, torch_include / "torch/csrc/api/include"):
        if ".." not in name and (root / name).is_relative_to(root) and (root / name).is_file():
            return _header_at(torch_include, root / name)
    return None


def reached_from(headers: Iterable[Header]) -> set[Header]:
    """These and all that they include, less the headers of single operators."""
    reached, waiting = set(), list(headers)
    while waiting:
        if (header := waiting.pop()) not in reached:
            reached.add(header)
            waiting += header.included
    return reached


@cache
def _header_at(torch_include: Path, path: Path) -> Header:
    return Header(torch_include, path)
