"""What stays the same when code is copied and disguised. No database here.

Comments, layout and chosen names are dropped, and each run of tokens that is left is one fingerprint. Quotes are
dropped too, and what they hold is read as code: most kernels are a string inside a Python file.
"""

import hashlib
import keyword
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kerneljudge.judge.files import text_of
from kerneljudge.judge.languages import source_suffixes
from kerneljudge.judge.submission import Submission

# A shorter run, such as the head of a loop, is in everybody's code.
RUN_TOKENS = 14
MAX_LETTERS = 200_000
SOURCE_SUFFIXES = source_suffixes()

Hashes = NDArray[np.uint64]

_TOKEN = re.compile(
    r"""\d[\w.]* | \w+ | \#[^\n]* | //[^\n]* | /\*.*?(?:\*/|\Z) | \n | [^\s\w"'\\{}\ufeff]""", re.VERBOSE | re.DOTALL
)
_NOT_CODE = ("#", "//", "/*", "\n")
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_C_WORDS = re.compile(
    r"auto|bool|case|char|do|double|float\d?|half2?|int\d?|long|namespace|sizeof|struct|switch|template|typename|unsigned"
    r"|void|asm|dim3|threadIdx|blockIdx|blockDim|gridDim|warpSize|atomic\w+|cuda[A-Z]\w+|__\w+|_mm\w+|torch|self"
)


@dataclass(frozen=True)
class Run:
    fingerprint: int
    file: str
    first_line: int
    last_line: int


@dataclass(frozen=True)
class Prints:
    # Sorted, and each once.
    runs: Hashes
    # Of all the code with its names and numbers, which tells a copy too short to have runs of its own. None: no code.
    verbatim: int | None

    def is_copy_of(self, other: "Prints") -> bool:
        return self.verbatim is not None and self.verbatim == other.verbatim


def source_texts(files: Mapping[str, bytes]) -> dict[str, str]:
    return {
        name: text_of(content)[:MAX_LETTERS].replace("\r\n", "\n").replace("\r", "\n")
        for name, content in sorted(files.items())
        if name.lower().endswith(SOURCE_SUFFIXES)
    }


def first_letters(texts: Mapping[str, str], letters: int = MAX_LETTERS) -> dict[str, str]:
    """The part of a submission that is compared."""
    kept = {}
    for name, text in texts.items():
        if letters > 0:
            kept[name] = text[:letters]
            letters -= len(text)
    return kept


def prints_of(texts: Mapping[str, str]) -> Prints:
    hashes, code = [np.empty(0, np.uint64)], []
    for text in first_letters(texts).values():
        tokens = _TOKEN.findall(text)
        hashes.append(_run_hashes(tokens)[0])
        code += [token for token in tokens if not token.startswith(_NOT_CODE)]
    every = np.sort(np.concatenate(hashes))
    return Prints(np.delete(every, np.flatnonzero(every[1:] == every[:-1])), _hash(" ".join(code)) if code else None)


def prints_of_submission(submission: Submission, letters: int) -> Prints:
    return prints_of(first_letters(source_texts(submission.files()), letters))


def runs(texts: Mapping[str, str]) -> Iterator[Run]:
    for name, text in first_letters(texts).items():
        tokens = _TOKEN.findall(text)
        hashes, places = _run_hashes(tokens)
        lines = (1 + np.cumsum([token.count("\n") for token in tokens], dtype=int))[places].tolist()
        for fingerprint, first, last in zip(hashes.tolist(), lines, lines[RUN_TOKENS - 1 :], strict=False):
            yield Run(fingerprint, name, first, last)


def fingerprints(texts: Mapping[str, str]) -> set[int]:
    return set(prints_of(texts).runs.tolist())


def _run_hashes(tokens: list[str]) -> tuple[Hashes, NDArray[np.intp]]:
    """The hash of each run, and where in `tokens` those are that count."""
    meanings = {token: _meaning(token) for token in set(tokens)}
    hashed = {meaning: _hash(meaning) if meaning else 0 for meaning in set(meanings.values())}
    values = np.array([hashed[meanings[token]] for token in tokens], np.uint64)
    places = np.flatnonzero(values)
    counted = values[places]
    hashes = np.zeros(max(len(counted) - RUN_TOKENS + 1, 0), np.uint64)
    for offset in range(RUN_TOKENS):
        hashes = (hashes ^ (hashes >> np.uint64(32)) ^ counted[offset : offset + len(hashes)]) * _MULTIPLIER
    return hashes, places


def _meaning(token: str) -> str | None:
    if token.startswith(_NOT_CODE) or token == "const":
        return None
    if token[0].isdecimal():
        return "0"
    chosen_name = (token[0].isalnum() or token[0] == "_") and not (
        keyword.iskeyword(token) or _C_WORDS.fullmatch(token)
    )
    return "name" if chosen_name else token


def _hash(text: str) -> int:
    """Python's own differs from process to process."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())
