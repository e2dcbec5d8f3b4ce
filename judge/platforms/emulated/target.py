"""CUDA sources go through compiler/ to g++, and call the library that is built from library/."""

import hashlib
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from kerneljudge.judge.builder.compiling.steps import Step
from kerneljudge.judge.builder.compiling.target import Target
from kerneljudge.judge.builder.toolchain import Toolchain
from kerneljudge.judge.platforms.emulated.compiler.lacks import LACKS
from kerneljudge.judge.platforms.emulated.findings import at_line, unsupported
from kerneljudge.judge.result import Diagnostic, Verdict
from kerneljudge.judge.runtime.loading.manifest import Refusal
from kerneljudge.judge.runtime.loading.request import Kind, Request

_FOLDER = Path(__file__).resolve().parent
# Not as a part of kerneljudge, whose import takes longer than most translations.
_START = f"import sys; sys.path.append({str(_FOLDER)!r}); from compiler.driver import main; main()"
# Torch compiles its extensions with these.
_NO_CONVERSIONS = ("HALF_OPERATORS", "HALF_CONVERSIONS", "BFLOAT16_CONVERSIONS", "HALF2_OPERATORS")


class EmulatedTarget(Target):
    uses_toolkit = False

    def refusal(self, toolchain: Toolchain) -> None:
        return None

    def host_compiler(self, toolchain: Toolchain, request: Request) -> list[str]:
        return [sys.executable, "-ISBc", _START, str(toolchain.cxx), _version()]

    def compiler(self, toolchain: Toolchain, request: Request, common: Sequence[str]) -> list[str]:
        macros = (
            ["KERNELJUDGE_PLAIN_FILE"]
            if request.kind is Kind.PLAIN
            else [f"__CUDA_NO_{each}__" for each in _NO_CONVERSIONS]
        )
        # The other flags only tune what nvcc generates.
        own = [flag for flag in request.cuda_cflags if flag.startswith(("-D", "-U", "-I", "-std=c++2")) and flag[2:]]
        flags = [*common, *(f"-D{macro}" for macro in macros), "-fPIC", toolchain.standard, *own]
        return [*self.host_compiler(toolchain, request), *flags]

    def support(self, toolchain: Toolchain) -> Step:
        assert toolchain.torch
        sources = "".join(f'#include "{path}"\n' for path in sorted(_FOLDER.glob("library/*.cpp")))
        includes = [f"-I{folder}" for folder in (_FOLDER / "include", *toolchain.torch_includes)]
        flags = [toolchain.standard, _version(), "-O2", "-fPIC", "-fcf-protection=none", "-fno-semantic-interposition"]
        link = ["-shared", f"-L{toolchain.torch / 'lib'}", "-lc10", "-ldl"]
        argv = [str(toolchain.cxx), *flags, *includes, "library.cpp", *link, "-o", "library.so"]
        return Step(argv, {"library.cpp": sources.encode()}, "library.so")

    def own_failure(self, diagnostics: Sequence[Diagnostic]) -> Refusal | None:
        error = next((each for each in diagnostics if each.severity == "error"), None)
        if not (error and error.message.startswith(LACKS)):
            return None
        text = unsupported(error.message.removeprefix(LACKS))
        return Refusal(Verdict.JUDGE_ERROR, at_line(text, error.file, error.line))


@cache
def _version() -> str:
    """The compilers read these files where they lie, so a command line must carry their digest into the cache's key."""
    digest = hashlib.sha256()
    for path in sorted(
        path for pattern in ("compiler/*.py", "include/**/*.h", "library/*") for path in _FOLDER.glob(pattern)
    ):
        digest.update(path.read_bytes())
    return f"-DKERNELJUDGE_EMULATOR=0x{digest.hexdigest()[:16]}"
