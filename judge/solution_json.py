"""A solution of SOL-ExecBench or flashinfer-bench: one JSON file that holds its sources and names its entry point."""

from pathlib import PurePosixPath

import msgspec
from msgspec import Struct

from kerneljudge.judge.files import DEFAULT_LIMITS, FileError, FileLimits, checked_path
from kerneljudge.judge.text import say

# The file that is added to the sources. It defines `run`, and builds the sources if they are C++.
ENTRY_FILE = "entry_point.py"
_COMPILED = (".cu", ".cpp", ".cc", ".cxx", ".c")


class _Source(Struct):
    path: str
    content: str


class _Options(Struct):
    cflags: list[str] = []
    cuda_cflags: list[str] = msgspec.field(default_factory=lambda: ["-O3", "--use_fast_math"])
    ld_flags: list[str] = []


class _Spec(Struct):
    entry_point: str
    destination_passing_style: bool = True
    binding: str | None = None
    compile_options: _Options | None = None


class _Solution(Struct):
    spec: _Spec
    sources: list[_Source]


def solution_files(content: bytes, limits: FileLimits = DEFAULT_LIMITS) -> dict[str, bytes]:
    """Raises FileError."""
    try:
        solution = msgspec.json.decode(content.decode("utf-8-sig"), type=_Solution)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        text = say("The JSON file is no solution with a spec and sources: $reason.", reason=str(error)[:300])
        raise FileError(text) from error
    limits.check(len(solution.sources) + 1, len(content))
    files = {checked_path(source.path): source.content.encode() for source in solution.sources}
    if len(files) < len(solution.sources) or ENTRY_FILE in files:
        raise FileError(say("Each source needs a path of its own, which is not $name.", name=ENTRY_FILE))
    folders = {str(parent) for name in (*files, ENTRY_FILE) for parent in PurePosixPath(name).parents}
    if clashes := sorted(folders & {*files, ENTRY_FILE}):
        raise FileError(say("$name is both a file and a folder.", name=clashes[0]))
    file, _, function = solution.spec.entry_point.rpartition("::")
    if not (file and checked_path(file) in files and function.isidentifier()):
        raise FileError(say("The entry_point must be a source and a function in it, such as kernel.py::run."))
    loading = _imported(checked_path(file)) if file.endswith(".py") else _built(solution.spec, files)
    entry = (
        f"{loading}\n\n\ndef run(*arguments):\n    return entry_function(*arguments)\n\n\n"
        f"entry_function = module.{function}\n"
        f"run.destination_passing_style = {solution.spec.destination_passing_style}\n"
    )
    return files | {ENTRY_FILE: entry.encode()}


def _imported(file: str) -> str:
    # Relative, because a source may have the name of a module that is loaded already.
    name = "." + ".".join(PurePosixPath(file).with_suffix("").parts)
    return f"from importlib import import_module\n\nmodule = import_module({name!r}, __package__)"


def _built(spec: _Spec, files: dict[str, bytes]) -> str:
    if spec.binding == "tvm-ffi" or any(b"tvm/ffi/" in source for source in files.values()):
        raise FileError(say('The binding tvm-ffi is not supported. Use "binding": "torch", with a PYBIND11_MODULE.'))
    options = spec.compile_options or _Options(cuda_cflags=[])
    return (
        "from torch.utils.cpp_extension import load\n\n"
        f'module = load(\n    "solution",\n    {[name for name in files if name.endswith(_COMPILED)]!r},\n'
        f"    extra_cflags={options.cflags!r},\n    extra_cuda_cflags={options.cuda_cflags!r},\n"
        f'    extra_ldflags={options.ld_flags!r},\n    extra_include_paths=["."],\n)'
    )
