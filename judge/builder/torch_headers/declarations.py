"""Fills the thin header with the installed torch's own declarations, since signatures change between its releases.

A line `#pragma from_torch HEADER NAME...` becomes what that header of torch's says of each name:

- a macro, in capitals: its definition;
- a namespace, with `::`: its blocks, whole;
- a function or a static member: each declaration that has no body.

A name that the header lacks becomes an `#error`, so that the sources which reach it get the real headers.
"""

import re
from functools import cache
from pathlib import Path

_PRAGMA = re.compile(r"^#pragma from_torch (\S+) (.+)$", re.MULTILINE)
_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")
_EXPORT_MARK = re.compile(r"\b[A-Z0-9_]+_(API|EXPORT)\b")
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# A default argument of `{}` ends no statement.
_STATEMENT_END = re.compile(r"(?<=[;{}])(?<!= \{)(?<!= \{\})|\b(?:public|protected|private):")
# What comes before the name in a declaration, and not in a call.
_TYPE = r"(?!return\b|throw\b|else\b)[\w\s:<>,*&\[\]]+[\s*&]"


def with_torchs_declarations(torch_include: Path, text: str) -> str:
    def declared(pragma: re.Match[str]) -> str:
        header, names = pragma[1], pragma[2].split()
        return "\n".join(
            "\n".join(_find(torch_include / header, name)) or f"#error this torch has no {name} in {header}"
            for name in names
        )

    return _PRAGMA.sub(declared, text)


@cache
def header_text(header: Path) -> str:
    """Empty for a header that this release of torch lacks."""
    return header.read_text("latin-1") if header.is_file() else ""


def _find(header: Path, name: str) -> list[str]:
    if name.isupper():
        return re.findall(rf"^#define {name}\b.*", _code(header), re.MULTILINE)
    if "::" in name:
        return re.findall(rf"^namespace {name} \{{\n.*?^\}} *$", _code(header), re.MULTILINE | re.DOTALL)
    is_constructor = name == header.stem
    declaration = re.compile(rf"{'' if is_constructor else _TYPE}{name}(\(.*\)[\w ]*)?;")
    return [statement for statement in _statements(header) if name in statement and declaration.fullmatch(statement)]


@cache
def _code(header: Path) -> str:
    return _EXPORT_MARK.sub("", _COMMENT.sub("", header_text(header).replace("\\\n", " ")))


@cache
def _statements(header: Path) -> list[str]:
    return [" ".join(statement.split()) for statement in _STATEMENT_END.split(_DIRECTIVE.sub("", _code(header)))]
