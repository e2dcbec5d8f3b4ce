"""The command lines of one extension. They follow torch's own builder, so that the code comes out the same."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kerneljudge.judge.builder.compiling.target import target_of
from kerneljudge.judge.builder.toolchain import Toolchain
from kerneljudge.judge.device import Device
from kerneljudge.judge.files import suffix
from kerneljudge.judge.languages.cpp import CPP
from kerneljudge.judge.languages.cuda import is_cuda
from kerneljudge.judge.runtime.loading.request import INCLUDE_FOLDER, OWN_PREFIX, Request

# Holds the headers that stand in for torch's.
STAND_IN_FOLDER = f"{OWN_PREFIX}/include"
OBJECT_FILE = f"{OWN_PREFIX}-object.o"
LIBRARY_FILE = f"{OWN_PREFIX}-library.so"


@dataclass(frozen=True)
class Commands:
    toolchain: Toolchain
    request: Request
    device: Device

    @property
    def _with_toolkit(self) -> bool:
        return self.request.with_cuda and target_of(self.device).uses_toolkit

    def compiler(self, source: str) -> list[str]:
        """All but the names of the input and the output."""
        tools, request = self.toolchain, self.request
        includes = [Path(STAND_IN_FOLDER), *tools.torch_includes, tools.python_include]
        includes += tools.cuda_includes if self._with_toolkit else []
        common = [f"-DTORCH_EXTENSION_NAME={request.name}", "-DTORCH_API_INCLUDE_EXTENSION_H", f"-I{INCLUDE_FOLDER}"]
        common += [part for folder in includes for part in ("-isystem", str(folder))]
        if not is_cuda(source):
            host = target_of(self.device).host_compiler(tools, request)
            return [*host, *common, "-fPIC", tools.standard, "-fmax-errors=20", *request.cflags]
        return target_of(self.device).compiler(tools, request, common)

    def compile(self, source: str) -> list[str]:
        return [*self.compiler(source), *_input(source), "-c", "-o", OBJECT_FILE]

    def parse(self, source: str) -> list[str]:
        """The front end alone. Its product, a list of headers, is only a sign of success."""
        front_end = ["--cuda", "-o", "parsed"] if is_cuda(source) else ["-fsyntax-only"]
        return [*self.compiler(source), *_input(source), *front_end, "-MMD", "-MF", OBJECT_FILE]

    def link(self, objects: Sequence[str], *, thin: bool) -> list[str]:
        tools = self.toolchain
        assert tools.torch
        folders = [tools.torch / "lib", *(tools.cuda_libraries if self._with_toolkit else ())]
        own = [found for flag in self.request.ldflags for found in _library(flag, folders)]
        own += _library("-lcudart", folders) if self._with_toolkit else []
        return [
            *target_of(self.device).host_compiler(tools, self.request),
            "-shared",
            *objects,
            # The thin header's inline functions have the names of torch's, and must not be taken for them.
            *(["-Wl,-Bsymbolic"] if thin else []),
            *(f"-L{folder}" for folder in folders),
            *own,
            *(f"-Wl,-rpath,{folder}" for folder in folders),
            # These two lead the loader to the rest of torch and to its CUDA libraries, which are slow to link.
            "-Wl,--no-as-needed",
            "-ltorch",
            "-ltorch_python",
            "-o",
            LIBRARY_FILE,
        ]


def rare_collection(source: str, heap_bytes: int) -> str:
    """With torch's headers g++ spends a tenth of its time on collecting garbage. The flag changes no code."""
    return f"{'-Xcompiler=' * is_cuda(source)}--param=ggc-min-heapsize={heap_bytes // 1024}"


def _input(source: str) -> list[str]:
    """With its language, since the compilers know a suffix only in some of the cases that Windows lets through."""
    language = "cu" if is_cuda(source) else "c++" if suffix(source) in CPP.compiled_suffixes else "none"
    return ["-x", language, f"./{source}"]


def _library(flag: str, folders: Sequence[Path]) -> list[str]:
    """Wheels hold libcudnn.so.9 but no libcudnn.so. The driver is never linked: the player has loaded it."""
    if flag == "-lcuda":
        return []
    if re.fullmatch(r"-l\w+", flag):
        for folder in folders:
            if versions := sorted(folder.glob(f"lib{flag[2:]}.so*")):
                return [f"-l:{versions[0].name}"]
    return [flag]
