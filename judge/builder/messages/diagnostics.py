"""Reads what g++, nvcc and ptxas say, and finds the line of the contestant's own file that it is about."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from kerneljudge.judge.result import Diagnostic
from kerneljudge.judge.runtime.loading.request import Request

MAX_DIAGNOSTICS = 30
_MAX_LINE = 2000
_NEIGHBOURS = 25
_MAX_REPEATS = 200
_MAX_SEARCHED_LINES = 200_000
_MAX_SEARCHED_BYTES = 1 << 20

# A browser saves a second download as "kernel (1).cu".
_PLACE = r"(?P<file>[^\s:(][^:\n]{0,400}?)(?:\((?P<nvcc>\d{1,9})\)(?=:|$)|:(?P<gcc>\d{1,9})(?::\d+)?)"
_PLACED = re.compile(_PLACE + r": (?:fatal |catastrophic )?(?P<severity>error|warning)[^:]{0,20}: (?P<text>.+)")
_UNPLACED = re.compile(
    r"(?:(?:ptxas|nvcc|cc1plus|g\+\+|gcc)\b.*?(?:error|fatal) *"
    r"|\S+: Error|\S*\bld(?=: cannot find)|.*(?=: multiple definition)): (.+)"
)
# Where an error inside a template or a macro was set off.
_CAUSE = re.compile(_PLACE + r": +(?:required from|note: in expansion)|.* at line (?P<at>\d{1,9}) of (?P<of>.+)")
_ANY_PLACE = re.compile(r"(?<![\w/])\./" + _PLACE)


@dataclass(frozen=True)
class Message:
    severity: str
    text: str
    # A file of the request, if it is about one.
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class SourceLine:
    file: str
    line: int


def read_messages(log: str, request: Request) -> list[Message]:
    messages: list[Message] = []
    cause = None
    for line in (line[:_MAX_LINE] for line in log.splitlines()):
        if found := _PLACED.match(line):
            place = _own_place(found, request) or cause
            messages.append(Message(found["severity"], found["text"], *((place.file, place.line) if place else ())))
            cause = None
        elif (found := _CAUSE.match(line)) and (place := _own_place(found, request)):
            # g++ names a template's use before the error, and nvcc after it.
            if "required from" in line:
                cause = place
            elif messages and messages[-1].file is None:
                messages[-1] = replace(messages[-1], file=place.file, line=place.line)
        elif found := _UNPLACED.match(line):
            messages.append(Message("error", found[1]))
    return list(dict.fromkeys(messages))


def first_error(log: str, request: Request) -> Message | None:
    return next((message for message in read_messages(log, request) if message.severity == "error"), None)


def _own_place(found: re.Match[str], request: Request) -> SourceLine | None:
    groups = found.groupdict()
    file = posixpath.normpath(groups["file"] or groups["of"])
    return SourceLine(file, int(groups["nvcc"] or groups["gcc"] or groups["at"])) if file in request.files else None


class SourceMap:
    """A compiled file is mostly a Python string, perhaps formatted or joined, so its lines are found by text."""

    def __init__(self, request: Request, submitted: Mapping[str, bytes]) -> None:
        self._request = request
        self._files = submitted
        self._submitted: dict[str, list[bytes]] = {}
        room = _MAX_SEARCHED_LINES
        for name, content in submitted.items():
            if (count := content.count(b"\n") + content.count(b"\r")) <= room:
                self._submitted[name] = _lines(content)
                room -= count
        self._places: defaultdict[bytes, list[SourceLine]] = defaultdict(list)
        for name, lines in self._submitted.items():
            for number, line in enumerate(lines, 1):
                self._places[line].append(SourceLine(name, number))
        self._found: dict[SourceLine, SourceLine | None] = {}

    def locate(self, file: str, line: int) -> SourceLine | None:
        """Where a line of one of the request's files stands in the submission."""
        place = SourceLine(posixpath.normpath(file), line)
        if place not in self._found:
            self._found[place] = self._search(place) if len(self._found) < 3 * MAX_DIAGNOSTICS else None
        return self._found[place]

    def diagnostics(self, log: str) -> list[Diagnostic]:
        messages = sorted(read_messages(log, self._request), key=lambda message: message.severity != "error")
        diagnostics = []
        for message in messages[:MAX_DIAGNOSTICS]:
            place = self.locate(message.file, message.line) if message.file and message.line else None
            diagnostics.append(
                Diagnostic(
                    severity=message.severity,
                    message=message.text[:500],
                    file=place.file if place else None,
                    line=place.line if place else None,
                )
            )
        return list(dict.fromkeys(diagnostics))

    def rewrite(self, log: str) -> str:
        def moved(found: re.Match[str]) -> str:
            place = self.locate(found["file"], int(found["nvcc"] or found["gcc"]))
            return f"{place.file}:{place.line}" if place else found[0]

        return _ANY_PLACE.sub(moved, log)

    def _search(self, place: SourceLine) -> SourceLine | None:
        compiled = self._request.files.get(place.file, b"")
        # A plain file is compiled with the judge's caller after it.
        if (own := self._files.get(place.file)) and compiled.startswith(own):
            return place
        lines = _lines(compiled) if len(compiled) <= _MAX_SEARCHED_BYTES else []
        if not 0 < place.line <= len(lines):
            return None
        wanted = lines[place.line - 1]
        if (bound := re.match(rb'm\.def\("(\w+)",', wanted)) and wanted not in self._places:
            return next(reversed(self._containing(b'"%s"' % bound[1]) + self._containing(b"'%s'" % bound[1])), None)
        # Each neighbour says where the line should be. The nearer and the rarer it is, the more it counts.
        votes: Counter[SourceLine] = Counter()
        for index in range(max(0, place.line - 1 - _NEIGHBOURS), min(len(lines), place.line + _NEIGHBOURS)):
            distance = index + 1 - place.line
            twins = self._places.get(lines[index], [])[:_MAX_REPEATS] if lines[index] else []
            for twin in twins:
                votes[SourceLine(twin.file, twin.line - distance)] += 10_000 // ((1 + abs(distance)) * len(twins))
        exact = self._places.get(wanted, []) or (self._containing(wanted) if len(wanted) > 8 else [])
        best = max(exact or votes, key=votes.__getitem__, default=None)
        return best if best and 0 < best.line <= len(self._submitted[best.file]) else None

    def _containing(self, part: bytes) -> list[SourceLine]:
        return [place for line, places in self._places.items() if part in line for place in places]


def _lines(content: bytes) -> list[bytes]:
    """Without what a Python literal changes: indentation, escapes and an f-string's doubled braces."""
    content = re.sub(rb"([{}])\1+", rb"\1", content.removeprefix(b"\xef\xbb\xbf"))
    return [line.translate(None, b" \t\\") for line in content.splitlines()]
