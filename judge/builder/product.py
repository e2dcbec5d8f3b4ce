"""What a build gives."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Literal, Self

import msgspec

from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.result import Diagnostic, Result
from kerneljudge.judge.runtime.loading.manifest import Refusal
from kerneljudge.judge.runtime.loading.request import Request
from kerneljudge.judge.text import Text

# Starts a late request that names no extension, but the torch and Python of a runner.
REBUILD_FOR = "rebuild for "


class Headers(StrEnum):
    """What stood behind `torch/extension.h`."""

    THIN = "thin"
    # The real headers, less the C++ front end (torch::nn, optimizers, data loaders).
    LEAN = "lean"
    FULL = "full"


@dataclass(frozen=True, kw_only=True)
class Extension:
    request: Request
    headers: Headers | None = None
    refusal: Refusal | None = None
    cached: bool = False
    # As the compilers wrote it, with the resource use that `ptxas -v` reports for each kernel.
    log: str = ""
    # Mangled names, as ptxas and the driver know them.
    kernels: tuple[str, ...] = ()
    # The shared libraries that it names, and the mangled symbols that it takes from any library.
    libraries: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()


@dataclass(frozen=True)
class Variant:
    """One setting of a sweep."""

    setting: dict[str, str]
    build: "Build"


@dataclass(frozen=True, kw_only=True)
class Build:
    failure: Result | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    extensions: tuple[Extension, ...] = ()
    notes: tuple[Text, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    log: str = ""
    seconds: float = 0.0
    # Whether a step failed for want of time or memory, which other work on the machine can cause.
    hit_a_limit: bool = False
    # Of a sweep, which has no files or extensions beside these.
    variants: tuple[Variant, ...] = ()
    format: Literal[1] = 1
    # The torch and Python that it was compiled for. None in a build of the first release, which did not say.
    abi: str | None = None

    def rebuild_request(self) -> str | None:
        """Asked on the machine that runs the build: what to ask for, if its libraries would not load there."""
        here = find_toolchain().abi
        builds = (self, *(variant.build for variant in self.variants))
        return REBUILD_FOR + here if any(build.extensions and build.abi != here for build in builds) else None

    @property
    def readable(self) -> tuple[Path, ...]:
        """Asked on the machine that runs the build: Triton and CuPy compile there, and libraries load there."""
        return find_toolchain().readable

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return msgspec.msgpack.decode(data, type=cls)
