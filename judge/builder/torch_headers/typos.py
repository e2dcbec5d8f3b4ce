"""Tells when an error under the thin header is sure to be the same under the real ones, which are ten times slower.

Up to its first error a source has used only names that mean the same in both. So that error stands if it is one of
syntax, an unknown name or a misuse of plain types, and the real headers have no macro or name that could mend it.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import msgspec

from kerneljudge.judge.builder.messages.diagnostics import Message
from kerneljudge.judge.languages.cpp import code_of

PREPROCESSED_FILE, VOCABULARY_FILE = "preprocessed", "vocabulary"

_SYNTAX = re.compile(r"""expected (a |an )?(["'][;,)\]}]["']|expression|primary-expression before '[;)\]]')|missing """)
_UNKNOWN = re.compile(r"""identifier "(\w+)" is undefined|'(\w+)' was not declared in this scope""")
# As nvcc, then g++, word them. They count only where neither the message nor the code has a name in a namespace.
_MISUSE = re.compile(
    r"too (few|many) arguments|(argument|a value) of type|expression must (have a constant|be a modifiable)|"
    r'"\w+" has already been declared|calling a __host__ function|'
    r"redeclaration of|conflicting declaration|invalid conversion|cannot convert|assignment of read-only"
)
# Torch gives none of these more overloads than the thin header does.
_PLAIN_CALLS = re.compile(r"(\.|->)(data_ptr<\w+>|size|numel)\(|\b(if|for|while|sizeof)\s*\(")
_WORD = re.compile(r"[A-Za-z_]\w*")
_TOKEN = re.compile(r"""extern\s*"C(?:\+\+)?"\s*\{|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|[A-Za-z_]\w*|[{}();]""")
# Any other macro of the real headers could expand to anything. These are CUDA's, or the thin header has them too.
_HARMLESS_MACRO = re.compile(r"__\w+|TORCH_CHECK|TORCH_EXTENSION_NAME|PYBIND11_MODULE")
_LINES_BEFORE = 3


@dataclass(frozen=True)
class Vocabulary:
    macros: frozenset[str]
    # Every word outside all braces and parentheses: a few too many, which only costs a slow build.
    global_names: frozenset[str]
    words: frozenset[str]


def looks_like_typo(error: Message) -> bool:
    return error.file is not None and any(kind.match(error.text) for kind in (_SYNTAX, _UNKNOWN, _MISUSE))


def is_typo(error: Message, source: str, real: Vocabulary) -> bool:
    assert error.line
    near = " ".join(source.split("\n")[max(0, error.line - 1 - _LINES_BEFORE) : error.line])
    if any(not _HARMLESS_MACRO.fullmatch(word) for word in real.macros.intersection(_WORD.findall(near))):
        return False
    if unknown := _UNKNOWN.match(error.text):
        name = unknown[1] or unknown[2]
        # A call also finds functions in the namespaces of its arguments.
        reaches_namespaces = re.search(rf"\b{name}\s*[(<]", near) or re.search(r"\busing\s+namespace\b", source)
        return name not in (real.words if reaches_namespaces else real.global_names)
    if _MISUSE.match(error.text):
        return _concerns_no_torch(error, source, real)
    # A template of torch's would turn what reads as a comparison into a list of arguments.
    return not re.search(r"\w\s*<[\w:, ]*>", near.replace("data_ptr<", "("))


def _concerns_no_torch(error: Message, source: str, real: Vocabulary) -> bool:
    assert error.line
    lines = code_of(source).split("\n")
    before, after = " ".join(lines[: error.line - 1]), " ".join(lines[error.line :])
    line = "".join(lines[error.line - 1 : error.line])
    unfinished = not line.rstrip().endswith(";")
    statement = _PLAIN_CALLS.sub(
        " + (", before.rpartition(";")[2].rpartition("{")[2] + line + after.partition(";")[0] * unfinished
    )
    called = set(re.findall(r"\b(\w+)\s*\(", statement))
    return not (
        "::" in error.text + statement
        or re.search(r"(\.|->)\s*\w+\s*[(<]", statement)
        or re.search(r"\busing\s+(namespace\s+)?(at|c10|torch)\b", before)
        or (called & real.words) - real.global_names
    )


def write_vocabulary() -> None:
    """The entry point of a confined process."""
    vocabulary = read_vocabulary(Path(PREPROCESSED_FILE).read_text("latin-1"))
    Path(VOCABULARY_FILE).write_bytes(msgspec.msgpack.encode(vocabulary))


def read_vocabulary(preprocessed: str) -> Vocabulary:
    """From the output of `-E -dD`."""
    macros = re.findall(r"^#define (\w+)", preprocessed, re.MULTILINE)
    tokens = _TOKEN.findall(re.sub(r"^#.*", "", preprocessed, flags=re.MULTILINE))
    global_names, hiding = set(), []
    depth, after_enum = 0, False
    for token in tokens:
        if token[-1] in "{(":
            # The names in a plain enum or an extern "C" block belong to the scope around it.
            hiding.append(token == "(" or (token == "{" and not after_enum))
            depth += hiding[-1]
            after_enum = False
        elif token in "})":
            depth -= hiding.pop() if hiding else 0
        elif token == ";":
            after_enum = False
        elif depth == 0:
            global_names.add(token)
            after_enum |= token == "enum"
    return Vocabulary(frozenset(macros), frozenset(global_names), frozenset(filter(str.isidentifier, tokens)))
