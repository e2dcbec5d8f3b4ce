"""Compiler flags as people pass them to torch, made fit for the judge's own command lines."""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

# shlex is quadratic in the length of a word.
MAX_FLAG_LETTERS = 32_000


@dataclass(frozen=True)
class IncludePaths:
    flags: tuple[str, ...]
    # Folders of the running submission. A compiler never sees those, so their headers travel in the request.
    private: list[Path]


def split_flags(flags: Iterable[str]) -> list[str]:
    """Torch hands its flags to a shell, so an empty one vanishes and one string may hold several.

    Raises ValueError.
    """
    if len(line := " ".join(flags)) > MAX_FLAG_LETTERS:
        raise ValueError(f"the compiler's flags are too long: the limit is {MAX_FLAG_LETTERS:,} characters")
    return shlex.split(line)


def take_include_paths(flags: Sequence[str], scratch: Path) -> IncludePaths:
    kept, private = [], []
    remaining = iter(flags)
    for flag in remaining:
        if not flag.startswith("-I"):
            kept.append(flag)
            continue
        folder = Path(flag[2:] or next(remaining, "")).resolve()
        if folder.is_relative_to(scratch):
            private.append(folder)
        else:
            kept.append(f"-I{folder}")
    return IncludePaths(tuple(kept), private)
