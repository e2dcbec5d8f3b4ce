"""Mistakes in copying or saving a file, which a compiler's own message does not name."""

import re

from kerneljudge.judge.builder.messages.diagnostics import Message
from kerneljudge.judge.conventions import convention_of
from kerneljudge.judge.files import MIB, lookalike_in
from kerneljudge.judge.languages import is_compiled
from kerneljudge.judge.languages.cpp import code_of
from kerneljudge.judge.runtime.loading.request import Request
from kerneljudge.judge.text import Text, say

_FENCE = re.compile(rb"^(?:\xef\xbb\xbf)?```", re.MULTILINE)
_PYTHON = re.compile(rb"^(?:\xef\xbb\xbf)?(?:import torch|from torch\b|class Model\w*\()", re.MULTILINE)
_CPP = re.compile(rb"^(?:\xef\xbb\xbf)?(?:#include\b|__global__\b)|\bvoid solve\b", re.MULTILINE)


def paste_error_in(name: str, source: bytes) -> Text | None:
    """For a main file that could not be built, or that lacks its entry."""
    if not source.strip(b"\xef\xbb\xbf \t\r\n"):
        return say("$file is empty. Was it saved before it was sent?", file=name)
    # Not one inside a docstring.
    if (fence := _FENCE.search(source)) and not source.count(b'"""', 0, fence.start()) % 2:
        return say(
            "$file, line $line: ``` is Markdown, not code. Keep only what stands between the two such lines.",
            file=name,
            line=source.count(b"\n", 0, fence.start()) + 1,
        )
    is_python = bool(_PYTHON.search(source))
    if is_compiled(name):
        return say("$file holds Python. Give it a name that ends in .py.", file=name) if is_python else None
    convention = convention_of(name, {name: source})
    if _CPP.search(source) and not is_python and convention.entry.encode() not in source:
        return say("$file holds C++ or CUDA, not Python. Give it a name that ends in .cpp or .cu.", file=name)
    return convention.hint(name, source)


def lookalike_at(error: Message, request: Request) -> Text | None:
    """A full-width sign, a curly quote or an unusual space in the code of the line that failed."""
    if error.file is None or error.line is None:
        return None
    lines = code_of(request.files[error.file][:MIB].decode("utf-8-sig", "ignore")).split("\n")
    return lookalike_in("".join(lines[error.line - 1 : error.line])[:2000])
