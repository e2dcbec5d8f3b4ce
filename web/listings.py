"""Source code for pages: coloured lines, and the difference between two files."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import PurePosixPath

import pygments
from markupsafe import Markup, escape
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import CudaLexer, PtxLexer, PythonLexer, TOMLLexer
from rapidfuzz.distance import Indel

from kerneljudge.contest.budget import LimitedProcess, allowance
from kerneljudge.judge.files import text_of as text_of
from kerneljudge.web.rendered import rendered

# Past these, code is shown uncoloured or cut short. Some of the lexers' patterns are quadratic in a line's length.
MAX_COLOURED_LETTERS = 200_000
MAX_COLOURED_LINE_LETTERS = 1000
MAX_LINES = 5000
MAX_FILES = 30
MAX_PAGE_BYTES = 1 << 20
CONTEXT_LINES = 3

_LEXERS: dict[str, type[Lexer]] = {
    **dict.fromkeys(("py", "python"), PythonLexer),
    **dict.fromkeys(("c", "cc", "cpp", "c++", "cu", "cuda", "cuh", "h", "hpp"), CudaLexer),
    "ptx": PtxLexer,
    "toml": TOMLLexer,
}
_process = LimitedProcess(seconds=1)


@dataclass(frozen=True)
class Listing:
    name: str
    lines: list[Markup]
    # How many lines are left out at the end.
    omitted: int


@dataclass(frozen=True)
class DiffLine:
    old: int | None
    new: int | None
    code: Markup


@dataclass(frozen=True)
class FileDiff:
    name: str
    hunks: list[list[DiffLine]]
    cut_short: bool


def texts_of(files: Mapping[str, bytes]) -> dict[str, str]:
    """As many of a zip's text files as one page can show."""
    texts: dict[str, str] = {}
    room = MAX_PAGE_BYTES
    for name, content in files.items():
        if len(texts) < MAX_FILES and len(content) <= room and b"\0" not in content:
            texts[name] = text_of(content)
            room -= len(content)
    return texts


def highlight(code: str, language: str) -> list[Markup]:
    """Code that costs too much to colour is left plain."""
    html = rendered(_process, colour, code, language) if _lexer(code, language) else None
    return [escape(line) for line in _lines(code)] if html is None else [Markup(line) for line in html.split("\n")]


def colour(code: str, language: str) -> str:
    """HTML with the same lines. Only for a limited process: some patterns take minutes over some code."""
    lines = _lines(code)
    text = "\n".join(lines)
    if not (lexer := _lexer(code, language)):
        return str(escape(text))
    html = pygments.highlight(text + "\n", lexer(stripnl=False), HtmlFormatter(nowrap=True))
    return "\n".join(html.split("\n")[: len(lines)])


def listing(name: str, code: str) -> Listing:
    lines, left = _lines(code), allowance()
    shown = lines[: min(MAX_LINES, left.lines)]
    left.lines -= len(shown)
    coloured = highlight("\n".join(shown), PurePosixPath(name).suffix.removeprefix(".")) if shown else []
    # A cut may end in blank lines, which are not counted at the end of a file.
    return Listing(name, coloured + [Markup()] * (len(shown) - len(coloured)), len(lines) - len(shown))


def compare(old: Mapping[str, str], new: Mapping[str, str]) -> list[FileDiff]:
    """Files are paired by name. Two lone files are a pair whatever they are called."""
    if len(old) == len(new) == 1:
        old = dict(zip(new, old.values(), strict=True))
    changed = [name for name in sorted({*old, *new}) if old.get(name) != new.get(name)]
    diffs = (_compare_file(name, old.get(name, ""), new.get(name, "")) for name in changed)
    return [diff for diff in diffs if diff.hunks or diff.cut_short]


def _compare_file(name: str, old: str, new: str) -> FileDiff:
    before, after = listing(name, old), listing(name, new)
    # Lines of the old file would look removed where the page has no room for the new one's.
    compared = before.lines[: len(after.lines)] if after.omitted else before.lines
    rows = [
        DiffLine(i, j, after.lines[j - 1] if j else before.lines[(i or 0) - 1])
        for i, j in _aligned(_lines(old)[: len(compared)], _lines(new)[: len(after.lines)])
    ]
    changes = (index for index, row in enumerate(rows) if not (row.old and row.new))
    near = {index + step for index in changes for step in range(-CONTEXT_LINES, CONTEXT_LINES + 1)}
    groups = groupby(range(len(rows)), near.__contains__)
    hunks = [[rows[index] for index in group] for shown, group in groups if shown]
    return FileDiff(name, hunks, cut_short=bool(before.omitted or after.omitted))


def _aligned(old: list[str], new: list[str]) -> Iterator[tuple[int | None, int | None]]:
    """Line numbers along a longest common subsequence. Unlike difflib's, its cost does not depend on the lines."""
    i = j = 0
    for block in Indel.opcodes(old, new).as_matching_blocks():
        yield from ((removed + 1, None) for removed in range(i, block.a))
        yield from ((None, added + 1) for added in range(j, block.b))
        yield from ((block.a + step + 1, block.b + step + 1) for step in range(block.size))
        i, j = block.a + block.size, block.b + block.size


def _lexer(code: str, language: str) -> type[Lexer] | None:
    small = len(code) <= MAX_COLOURED_LETTERS and max(map(len, _lines(code))) <= MAX_COLOURED_LINE_LETTERS
    return _LEXERS.get(language.lower()) if small else None


def _lines(code: str) -> list[str]:
    """As compilers count them: `splitlines` also breaks at form feeds and Unicode separators."""
    return code.rstrip("\r\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")
