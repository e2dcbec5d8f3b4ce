"""Collects an extension's sources and its own headers under names that are the same in every run."""

import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from kerneljudge.judge.result import Verdict
from kerneljudge.judge.runtime.loading.errors import BuildFailed
from kerneljudge.judge.runtime.loading.manifest import SOURCE_FOLDER
from kerneljudge.judge.runtime.loading.request import INCLUDE_FOLDER
from kerneljudge.judge.submission import LIMITS
from kerneljudge.judge.text import say

_INCLUDE = re.compile(rb'^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)', re.MULTILINE)


class SourceTree:
    def __init__(self, scratch: Path) -> None:
        self.files: dict[str, bytes] = {}
        self.sources: list[str] = []
        self._submitted = scratch / SOURCE_FOLDER
        self._folders: dict[str, Path] = {}

    def add_text(self, name: str, text: str, folder: object) -> None:
        self._add_source(name, text.encode(), Path(str(folder or ".")))

    def add_file(self, path: Path) -> None:
        path = path.resolve()
        if not path.is_file():
            raise BuildFailed(
                Verdict.COMPILE_ERROR,
                say("load() needs $name, which is not in the submission. Send both files in a zip.", name=path.name),
            )
        # A file that was written a moment ago often has a random name.
        name = f"generated/source{len(self.sources)}{path.suffix}"
        if path.is_relative_to(self._submitted) and not re.search(
            r"\btmp\w{8}", str(path.relative_to(self._submitted))
        ):
            name = str(path.relative_to(self._submitted))
        self._add_source(name, path.read_bytes(), path.parent)

    def add_headers(self, include_paths: Sequence[Path]) -> None:
        waiting = list(self.sources)
        while waiting and len(self.files) <= LIMITS.count:
            parent = waiting.pop()
            places = [(posixpath.dirname(parent), self._folders[parent])]
            places += [(INCLUDE_FOLDER, folder) for folder in include_paths]
            for spelling in map(os.fsdecode, _INCLUDE.findall(self.files[parent])):
                for inside, folder in places:
                    path = folder / spelling
                    if spelling.startswith("/") or not os.path.isfile(path):  # noqa: PTH113 (never raises)
                        continue
                    name = posixpath.normpath(posixpath.join(inside, spelling))
                    if name not in self.files:
                        self.files[name], self._folders[name] = path.read_bytes(), path.parent
                        waiting.append(name)
                    break

    def _add_source(self, name: str, content: bytes, folder: Path) -> None:
        self.files[name], self._folders[name] = content, folder
        self.sources.append(name)
