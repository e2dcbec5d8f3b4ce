"""A parameter is a definition with a comment after it. The file stays valid as it is, and keeps its line numbers.

#define BLOCK 256  // sweep: 128, 256, 512
TILE = 16  # sweep: 8, 16, 32
"""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from kerneljudge.judge.files import suffix
from kerneljudge.judge.languages import source_suffixes
from kerneljudge.judge.submission import SubmissionError
from kerneljudge.judge.text import Text, say

MOST_SETTINGS = 32
LONGEST_LINE = 500
MOST_COMMENTS = 100

Setting = dict[str, str]

# A Chinese keyboard types these two for a colon and a comma.
_WIDE_COLON, _WIDE_COMMA = "：".encode(), "，".encode()
_COMMENT = re.compile(rb"(?://|#)[ \t]{0,8}sweep[ \t]{0,8}(?::|%s)" % _WIDE_COLON, re.IGNORECASE)
_VALUE = rb"""[-+]?[\w.:]+(?:[eE][-+]\d+f?)?|"[\w.=-]*"|'[\w.=-]*'"""
_DEFINITION = re.compile(
    rb"(?:#\s*define\s+(?P<macro>\w+)\s+|\b(?P<name>[A-Za-z_]\w*)\s*(?::\s*[\w.]+\s*)?=\s*)(?P<value>%s)[\s;,]*$"
    % _VALUE
)
_COMMENTED_OUT = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?://|#(?!\s*define\b))")
_NUMBER = re.compile(r"[-+]?\.?\d")


@dataclass(frozen=True)
class Declaration:
    name: str
    values: tuple[str, ...]
    file: str
    line: int
    # Where in its line the written value stands.
    start: int
    end: int


@dataclass
class Parameters:
    declarations: list[Declaration] = field(default_factory=list)
    # About comments that look like a declaration. A file that meant something else by one is judged unchanged.
    notes: list[Text] = field(default_factory=list)

    def settings(self) -> list[Setting]:
        """A name that is declared twice has the same value in both places."""
        values: dict[str, tuple[str, ...]] = {}
        for each in self.declarations:
            if set(values.setdefault(each.name, each.values)) != set(each.values):
                text = say(
                    "Line $line of $file sweeps $name again, over other values. Give both the same, or rename one.",
                    line=each.line,
                    file=each.file,
                    name=each.name,
                )
                raise SubmissionError(text)
        if (count := math.prod(map(len, values.values()))) > MOST_SETTINGS:
            text = say(
                "The sweep has $count settings, and the limit is $limit. List fewer values.",
                count=count,
                limit=MOST_SETTINGS,
            )
            raise SubmissionError(text)
        return [dict(zip(values, chosen, strict=True)) for chosen in itertools.product(*values.values())]

    def apply(self, setting: Setting, files: Mapping[str, bytes]) -> dict[str, bytes]:
        lines = {each.file: files[each.file].splitlines(keepends=True) for each in self.declarations}
        for each in self.declarations:
            line = lines[each.file][each.line - 1]
            lines[each.file][each.line - 1] = line[: each.start] + setting[each.name].encode() + line[each.end :]
        return {**files, **{name: b"".join(changed) for name, changed in lines.items()}}


def find_parameters(files: Mapping[str, bytes]) -> Parameters:
    found = Parameters()
    for file, number, line in itertools.islice(_commented_lines(files), MOST_COMMENTS):
        if declaration := _declaration(file, number, line):
            found.declarations.append(declaration)
        else:
            text = say(
                "Line $line of $file is not swept. A sweep is a definition of one plain value with a list after it, "
                "as in `BLOCK = 128  # sweep: 64, 128`. A list of names must hold the one that is written.",
                line=number,
                file=file,
            )
            found.notes.append(text)
    return found


def _commented_lines(files: Mapping[str, bytes]) -> Iterator[tuple[str, int, bytes]]:
    for file, content in sorted(files.items()):
        if suffix(file) in source_suffixes() and _COMMENT.search(content):
            for number, line in enumerate(content.splitlines(), 1):
                if _COMMENT.search(line) and not _COMMENTED_OUT.match(line):
                    yield file, number, line


def _declaration(file: str, number: int, line: bytes) -> Declaration | None:
    code, listed = _COMMENT.split(line, maxsplit=1)
    if len(line) > LONGEST_LINE or not (definition := _DEFINITION.search(code)):
        return None
    listed = re.split(rb"//|#", listed)[0].replace(_WIDE_COMMA, b",").strip(b" \t,[]{}()")
    words = [word.strip() for word in listed.split(b",")]
    if not all(re.fullmatch(_VALUE, word) for word in words):
        return None
    values = tuple(dict.fromkeys(word.decode() for word in words))
    if definition["value"].decode() not in values and not all(map(_NUMBER.match, values)):
        return None
    name = (definition["macro"] or definition["name"]).decode()
    return Declaration(name, values, file, number, *definition.span("value"))
