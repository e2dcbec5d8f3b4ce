"""One extension to compile, as pure content: no name, no path of the machine, nothing that differs between runs."""

import hashlib
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import PurePosixPath
from typing import Self

import msgspec

from kerneljudge.judge.files import MIB
from kerneljudge.judge.languages.cuda import is_cuda
from kerneljudge.judge.submission import LIMITS

# Every extension is compiled under one name, so that names which collide or are random do not matter.
MODULE_NAME = "kerneljudge_extension"
# Where a request keeps the headers that were found through its include paths.
INCLUDE_FOLDER = "include"
# The judge's own files, beside those of a request, have names that start with this.
OWN_PREFIX = ".kerneljudge"
MAX_SOURCES = 64
MAX_FLAG_BYTES = 16384


class Kind(StrEnum):
    PYTHON_MODULE = "python_module"
    # Registers operators with torch when it is loaded.
    TORCH_LIBRARY = "torch_library"
    # A .cu or .cpp file with an entry point.
    PLAIN = "plain"


@dataclass(frozen=True, kw_only=True)
class Request:
    kind: Kind
    files: dict[str, bytes]
    # The files to compile; the others are headers.
    sources: tuple[str, ...]
    cflags: tuple[str, ...] = ()
    cuda_cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    with_cuda: bool = False
    name: str = MODULE_NAME

    def __post_init__(self) -> None:
        """Requests come from contestant code, so decoding one checks all that the controller relies on."""
        if not 0 < len(self.sources) <= MAX_SOURCES or not self.files.keys() >= set(self.sources):
            raise ValueError(f"an extension needs 1 to {MAX_SOURCES} source files")
        if len(set(self.sources)) < len(self.sources) or (self.has_kernels and not self.with_cuda):
            raise ValueError("each source must be named once, and a CUDA source needs with_cuda")
        if len(self.files) > LIMITS.count or sum(map(len, self.files.values())) > LIMITS.total_bytes:
            raise ValueError(f"an extension may have {LIMITS.count} files and {LIMITS.total_bytes // MIB} MiB")
        folders = {str(parent) for name in self.files for parent in PurePosixPath(name[:1000]).parents}
        for name in self.files:
            if name in folders or name.startswith(OWN_PREFIX) or not _is_relative_path(name):
                raise ValueError(f"{name[:80]!r} cannot be the name of a source file")
        # nvcc hands a file's name to a shell.
        if odd := [name for name in self.sources if is_cuda(name) and re.search(r'[$`"\\]', name)]:
            raise ValueError(f'nvcc cannot read a file whose name has $, `, " or \\, so rename {odd[0][:80]}')
        flags = " ".join(self.cflags + self.cuda_cflags + self.ldflags)
        if len(flags) > MAX_FLAG_BYTES or "\0" in flags:
            raise ValueError(f"the compiler flags must be text of at most {MAX_FLAG_BYTES} characters")
        if not re.fullmatch(r"[A-Za-z_]\w{0,199}", self.name, re.ASCII):
            raise ValueError(f"the extension's name {self.name[:80]!r} is not a C identifier")

    @classmethod
    def decode(cls, encoded: str) -> Self:
        """Raises ValueError."""
        try:
            return msgspec.json.decode(encoded, type=cls)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(str(error)[:300]) from error

    def encode(self) -> str:
        return msgspec.json.encode(self, order="deterministic").decode()

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.encode().encode()).hexdigest()[:32]

    @cached_property
    def text(self) -> str:
        """Every file, with continued lines joined, for searches that only concern ASCII."""
        return re.sub(rb"\\\r?\n", b" ", b"\n".join(self.files.values())).decode("latin-1")

    @property
    def has_kernels(self) -> bool:
        return any(map(is_cuda, self.sources))


def _is_relative_path(name: str) -> bool:
    parts = name.split("/")
    return len(parts) <= 24 and all(
        part not in ("", ".", "..") and len(part.encode()) <= 250 and "\0" not in part for part in parts
    )
