"""A preprocessed source as tokens. Only the submission's own files are split; the headers between them stay text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_LINE_MARKER = re.compile(r'^# (\d+) "(.*)"([ \d]*)\n', re.MULTILINE)
_TOKEN = re.compile(
    r"""
    (?P<gap>^\#.*|\n|[^\S\n]+)
    | (?:u8|[uUL])?R"(?P<fence>[^(\s]{0,16})\([\s\S]*?\)(?P=fence)"
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])+'
    | \.?\d(?:[eEpP][+-]|'\w|[\w.])* | [\w$]+ | :: | -> | [=!]= | .
    """,
    re.MULTILINE | re.VERBOSE,
)
_SPECIFIERS = re.compile(r"\b__(global|device|host|shared)__\b")
_CLOSER = {"(": ")", "[": "]", "{": "}"}


@dataclass
class Token:
    word: str
    # What is written in its place.
    text: str
    # All that lies between the last token and this one.
    gap: str
    file: str
    line: int
    # The index of the matching bracket.
    partner: int | None = None

    @property
    def is_name(self) -> bool:
        return self.word.isidentifier()


class SourceError(Exception):
    def __init__(self, token: Token, reason: str) -> None:
        super().__init__(f"{token.file}:{token.line}: error: {reason}")


class Tokens:
    """An empty token stands at each end, so that every real one has neighbours."""

    def __init__(self, source: str) -> None:
        self._all = [Token("", "", "", "", 0)]
        gap: list[str] = []
        headers = []
        markers = list(_LINE_MARKER.finditer(source))
        for marker, end in zip(markers, [*(each.start() for each in markers[1:]), len(source)], strict=True):
            line, file, text = int(marker[1]), marker[2], source[marker.end() : end]
            gap.append(marker[0])
            if "3" in marker[3]:
                headers.append(_SPECIFIERS.sub("", text))
                gap.append(headers[-1])
                continue
            for found in _TOKEN.finditer(text):
                if found["gap"]:
                    gap.append(found[0])
                else:
                    self._all.append(Token(found[0], found[0], "".join(gap), file, line))
                    gap = []
                line += found[0].count("\n")
        self._all.append(Token("", "", "".join(gap), "", 0))
        self.headers = "".join(headers)
        self._pair_brackets()

    def __getitem__(self, index: int) -> Token:
        return self._all[min(max(index, 0), len(self._all) - 1)]

    def __len__(self) -> int:
        return len(self._all)

    def __str__(self) -> str:
        return "".join(token.gap + token.text for token in self._all)

    def find(self, *words: str) -> list[int]:
        return [index for index, token in enumerate(self._all) if token.word in words]

    def spell(self, start: int, *words: str) -> bool:
        return all(self[start + offset].word == word for offset, word in enumerate(words))

    def level(self, start: int, step: int = 1) -> Iterator[int]:
        """From `start` to the bracket that encloses it. Each inner pair of brackets is met only by its nearer end."""
        index = start
        while self[index].word:
            yield index
            if (partner := self[index].partner) is not None:
                if (partner - index) * step < 0:
                    return
                index = partner
            index += step

    def end_of(self, index: int) -> int:
        return self[index].partner or index

    def take(self, first: int, last: int) -> str:
        """Cuts tokens out, and gives them as one line. The lines that are left keep their numbers."""
        tokens = self._all[first : last + 1]
        text = "".join(" " * bool(token.gap) + token.text for token in tokens)
        for token in tokens:
            token.text = ""
        return text

    def _pair_brackets(self) -> None:
        """A bracket with no partner is left for g++ to complain about."""
        waiting: list[int] = []
        for index, token in enumerate(self._all):
            if token.word in _CLOSER:
                waiting.append(index)
            elif waiting and token.word == _CLOSER[self[waiting[-1]].word]:
                token.partner = waiting.pop()
                self[token.partner].partner = index
