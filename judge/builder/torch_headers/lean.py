"""Torch's real headers, less those that a source cannot be using: unnamed operators, and parts of the front end.

What is left out costs more than the try with the thin header before it, which is why a fallback beats torch's own
build. The choice is made once, from the source's words, so that no source is compiled twice with real headers.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from kerneljudge.judge.builder.messages.diagnostics import Message
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.builder.torch_headers.index import OPERATOR_FOLDER, Header, find_header, reached_from
from kerneljudge.judge.builder.torch_headers.thin import torch_includes
from kerneljudge.judge.languages.cpp import code_of

_UMBRELLAS = ("torch/extension.h", "torch/torch.h", "torch/all.h")
_ALWAYS = ("torch/types.h", "torch/cuda.h", "torch/enum.h", "torch/version.h", "ATen/Parallel.h")
_BINDING = ("torch/csrc/utils/pybind.h", "torch/csrc/Exceptions.h", "torch/csrc/DynamicTypes.h")
# What can be had of the front end, beside each header that torch/all.h includes.
_FURTHER_PARTS = ("torch/nn/functional.h", "torch/nn/init.h", "torch/python.h")
# Python.h brings these along.
_POSIX = ("pthread.h", "sys/stat.h", "sys/time.h", "unistd.h")

_OPERATOR_LISTS = ("ATen/Functions.h", "ATen/NativeFunctions.h")
# Its methods have the names of operators, but do not need their headers.
_TENSOR_CLASS = "ATen/core/TensorBody.h"
# These two hold more than an operator, and the third leads to TensorIterator.
_KEPT_OPERATORS = frozenset({"from_blob", "tensor", "add"})
# These spell an operator and its overload as one word.
_HIDES_NAMES = re.compile(r"\b_ops\b|\bATEN_(FN|OP)")

# Types, devices and modes, which _ALWAYS declares.
_CONSTANT = re.compile(r"k[A-Z]")
_BINDS = re.compile(r"pybind11|PYBIND11|\bpy::|\bP[yY][A-Z_]")
# Each of these uses the next.
_NESTED_NAMESPACES = {"torch": ("torch", "at", "c10"), "at": ("at", "c10")}
_UNKNOWN_NAME = re.compile(
    r"is undefined|not declared|not been declared|not a member|does not name|not a template|"
    r"class or namespace name|namespace .* has no member|must be a namespace name|not a namespace-name"
)


def lean_may_stand_in(text: str) -> bool:
    """Whether a source gets no part of the C++ front end through `torch/extension.h` and its like."""
    includes = torch_includes(find_toolchain().torch_includes[0], text)
    return (bool(includes) and includes.isdisjoint(_UMBRELLAS)) or not _Choice(text).front_end


def lean_tree(text: str) -> dict[str, bytes]:
    """The folder that goes before torch's own on the include path."""
    choice = _Choice(text)
    return {name: content.encode("latin-1") for name, content in (choice.umbrellas() | choice.operator_lists()).items()}


def full_may_differ(error: Message, text: str = "") -> bool:
    """A source gets all that it names. But it, or a header, may use a type or an operator without naming it."""
    if "incomplete" in error.text:
        return bool(re.search(r"\b(torch|at|c10)::", error.text))
    if not _UNKNOWN_NAME.search(error.text):
        return False
    # A macro can put an operator's name together.
    pasted = (name for name in re.findall(r"[\"'](\w{1,200})[\"']", error.text) if name not in text)
    return error.file is None or any(_is_operator(find_toolchain().torch_includes[0], name) for name in pasted)


def operator_header(name: str) -> str:
    """The stem of the file in ATen/ops that would declare a function."""
    stem = re.sub(r"(_functional)?(_symint)?(_outf?)?$", "", name.removeprefix("__dispatch_"), count=1)
    special = re.fullmatch(r"__i?(\w+)__", stem)
    return special[1] if special else stem.removesuffix("_")


class _Choice:
    def __init__(self, text: str) -> None:
        self._include = find_toolchain().torch_includes[0]
        self._code = code_of(text)
        self._words = set(re.findall(r"\b\w{1,200}\b", self._code))
        self._own = self._reached(torch_includes(self._include, text).difference(_UMBRELLAS))
        self._base = (*_ALWAYS, *(_BINDING if _BINDS.search(self._code) else ()))

    @cached_property
    def front_end(self) -> list[str]:
        """The smallest parts of it that hold every header which declares a name of the source."""
        parts = _parts(self._include)
        present = self._own | self._reached(self._base)
        absent = set().union(*parts.values()) - present
        chosen = {next(name for name in parts if header in parts[name]) for header in self._needed(absent, present)}
        present |= self._reached(chosen)
        # A namespace can be named and never used.
        for namespace in self._qualified_words - {name for header in present for name in header.namespaces}:
            opening = {header for header in absent if namespace in header.namespaces}
            chosen.update([name for name in parts if opening & parts[name]][:1])
        return sorted(chosen)

    def umbrellas(self) -> dict[str, str]:
        # Another of torch's headers, which includes one of them, may rely on all of it.
        if self._own.intersection(find_header(self._include, name) for name in _UMBRELLAS):
            return {}
        lines = [f"#include <{name}>\n" for name in (*self._base, *self.front_end, *_POSIX)]
        lines += [f"#if __has_include(<{name}>)\n#include <{name}>\n#endif\n" for name in _standard(self._include)]
        return dict.fromkeys(_UMBRELLAS, "".join(lines))

    def operator_lists(self) -> dict[str, str]:
        if _HIDES_NAMES.search(self._code):
            return {}
        headers = self._own | self._reached([*self._base, *self.front_end])
        names = self._words.union(*(header.called for header in headers if header.name != _TENSOR_CLASS))
        kept = _KEPT_OPERATORS.union(map(operator_header, names))
        # The functions of at::native are not named after their files.
        lists = _OPERATOR_LISTS[:1] if "native" in self._words else _OPERATOR_LISTS
        line = re.compile(rf"^#include <{OPERATOR_FOLDER}(\w+?)(?:_native)?\.h>$", re.MULTILINE)
        texts = {name: (self._include / name).read_text("latin-1") for name in lists}
        return {name: line.sub(lambda found: found[0] * (found[1] in kept), text) for name, text in texts.items()}

    def _needed(self, absent: set[Header], present: set[Header]) -> Iterator[Header]:
        uses = self._names_by_namespace()
        # A name whose declaration cannot be seen, as when a macro writes it, is looked for wherever it is mentioned.
        unseen = self._qualified_words.difference(_namespaces(self._include), *(h.declared for h in absent | present))
        unseen = {name for name in unseen if not (_CONSTANT.match(name) or _is_operator(self._include, name))}
        # Torch's only names outside a namespace.
        unseen |= {word for word in self._words if word.startswith("THP")}
        macros = self._words.difference(*(header.macros for header in present))
        for header in absent:
            # Many a header repeats `using at::Tensor`.
            declares = any(uses[namespace] & header.declared - {"Tensor"} for namespace in header.namespaces)
            if declares or unseen & header.words or macros & header.macros:
                yield header

    def _names_by_namespace(self) -> defaultdict[str, set[str]]:
        """For each namespace, the names that the source may be looking up in it."""
        aliases = dict(re.findall(r"\bnamespace\s+(\w+)\s*=[\w\s:]{0,200}?(\w+)\s*;", self._code))
        uses: defaultdict[str, set[str]] = defaultdict(set)
        # A call also looks in the namespaces of its arguments.
        uses["at"].update(re.findall(r"(?<![\w.>:])(\w+)\s*\(", self._code))
        for qualifier, name in self._qualified:
            uses[aliases.get(qualifier, qualifier)].add(name)
        for opened in set(re.findall(r"\bnamespace\s[\w\s:]{0,200}?(\w+)\s*[;{]", self._code)):
            uses[aliases.get(opened, opened)] = self._words
        for outer, inner in _NESTED_NAMESPACES.items():
            uses.update({namespace: uses[namespace] | uses[outer] for namespace in inner})
        return uses

    @cached_property
    def _qualified(self) -> set[tuple[str, str]]:
        return set(re.findall(r"\b(\w{1,200})\s{0,9}::\s{0,9}(?=(\w{1,200}))", self._code))

    @cached_property
    def _qualified_words(self) -> set[str]:
        """Those that follow a namespace of torch's."""
        return {name for qualifier, name in self._qualified if qualifier in _namespaces(self._include)}

    def _reached(self, names: Iterable[str]) -> set[Header]:
        return reached_from(filter(None, (find_header(self._include, name) for name in names)))


@cache
def _parts(torch_include: Path) -> dict[str, set[Header]]:
    """Each part of the front end with all that it includes, the smallest first."""
    everything = find_header(torch_include, "torch/all.h")
    names = [*(everything.included_names if everything else ()), *_FURTHER_PARTS]
    parts = {name: reached_from([header]) for name in names if (header := find_header(torch_include, name))}
    return dict(sorted(parts.items(), key=lambda part: len(part[1])))


@cache
def _namespaces(torch_include: Path) -> frozenset[str]:
    return frozenset(name for part in _parts(torch_include).values() for header in part for name in header.namespaces)


@cache
def _standard(torch_include: Path) -> list[str]:
    """The headers of the standard library that only the front end includes."""

    def included_by(headers: Iterable[Header]) -> set[str]:
        return {name for header in headers for name in header.included_names if re.fullmatch(r"[a-z_]+", name)}

    parts = _parts(torch_include)
    return sorted(included_by(set().union(*parts.values())) - included_by(parts.get("torch/types.h", ())))


def _is_operator(torch_include: Path, name: str) -> bool:
    return (torch_include / f"{OPERATOR_FOLDER}{operator_header(name)}.h").is_file()
