"""The program. Its first argument is g++, and the others are g++'s, with `-x cu` and `-Xcompiler=` as nvcc has them."""

# ruff: noqa: TID251
import os
import re
import subprocess
import sys
from pathlib import Path

from .lacks import LACKING_HEADERS, LACKS, lack_behind
from .tokens import SourceError
from .translation import translate

INCLUDE_FOLDER = Path(__file__).parent.with_name("include")
_STAND_IN_FOLDER = Path(".kerneljudge-emulated")
_TRANSLATED = ".kerneljudge-translated.ii"

_CUDA_MACROS = ("-D__CUDACC__", "-D__NVCC__", "-D__CUDA_ARCH__=900", "-D__CUDACC_VER_MAJOR__=13")
# The library answers the sanitizers' calls, and finds lines and kernels by the addresses that calls return to.
_CUDA_CODE = """
    -O2 -g1 -fwrapv -fno-strict-aliasing -fno-threadsafe-statics -fno-gnu-unique -fno-semantic-interposition -fno-plt
    -fsanitize=thread,alignment,bounds,shift-exponent,float-cast-overflow
    --param=tsan-distinguish-volatile=1 --param=tsan-instrument-func-entry-exit=0
    -fno-optimize-sibling-calls -fno-crossjumping -fno-tree-tail-merge -fno-ipa-icf -fno-reorder-blocks-and-partition
    -fno-tree-vectorize -fno-tree-loop-distribute-patterns -w -Wno-narrowing -fmax-errors=20
"""
_GPU_LIBRARY = re.compile(r"-l(:lib)?(cu|nv|torch_cuda|c10_cuda).*")
_ERROR = re.compile(r"^(?P<file>[^:\n]+):\d+(:\d+)?: (fatal )?error: (?P<text>.*)", re.MULTILINE)
_INCLUDE = re.compile(r'#[ \t]*include[ \t]*[<"]((?:\w+/){0,9}[\w.]{1,99})[>"]')

# Headers that are only another name for one of the emulator's.
_ALIASES = {
    "cuda_runtime.h": """
        cuda.h cuda_runtime_api.h cuda_device_runtime_api.h cuda_profiler_api.h device_launch_parameters.h
        device_functions.h device_atomic_functions.h device_types.h driver_types.h builtin_types.h host_defines.h
        math_functions.h vector_types.h vector_functions.h
    """,
    "cuda_fp16.h": "cuda_fp16.hpp",
    "cuda_bf16.h": "cuda_bf16.hpp",
    "cuda_pipeline.h": "cuda_pipeline_primitives.h",
    "cooperative_groups.h": "cooperative_groups/reduce.h cooperative_groups/scan.h cooperative_groups/memcpy_async.h",
    "emulated/thrust_complex.h": "thrust/complex.h",
    "emulated/torch_cuda.h": """
        ATen/cuda/CUDAContext.h ATen/cuda/CUDAContextLight.h ATen/cuda/Exceptions.h c10/cuda/CUDAException.h
        c10/cuda/CUDAFunctions.h c10/cuda/CUDAGuard.h c10/cuda/CUDAStream.h
    """,
}
# What the real ones bring along, and sources rely on.
_LACKING_HEADER = "#include <cfloat>\n#include <cstdint>\n#include <limits>\n#include <cuda_bf16.h>\n"


def main() -> None:
    compiler, *arguments = (each.removeprefix("-Xcompiler=") for each in sys.argv[1:])
    if "-shared" in arguments:
        os.execv(compiler, [compiler, *(each for each in arguments if not _GPU_LIBRARY.fullmatch(each))])
    _write_stand_ins()
    language = _take_option(arguments, "-x")
    source = next(each for each in reversed(arguments) if each.startswith("./") or re.fullmatch(r"\w+\.c\w+", each))
    cuda = language == "cu" or source.endswith(".cu")
    arguments.remove(source)
    output = _take_option(arguments, "-o")
    only_parses = "--cuda" in arguments or "-fsyntax-only" in arguments
    flags = [each for each in arguments if each not in ("-c", "--cuda", "-fsyntax-only")]

    preprocess = [compiler, "-isystem", str(INCLUDE_FOLDER), "-isystem", str(_STAND_IN_FOLDER), *flags]
    preprocess += [*_CUDA_MACROS, "-include", "cuda_runtime.h", "-w"] if cuda else []
    preprocess += ["-E", "-ftrack-macro-expansion=0", "-x", "c++", source, "-o"]
    _run([*preprocess, output if "-E" in flags else _TRANSLATED])
    if "-E" in flags:
        return
    try:
        translated = translate(Path(_TRANSLATED).read_text("utf-8", "surrogateescape"), cuda=cuda)
    except SourceError as error:
        sys.exit(f"{error}\nemulator fatal: the source was not translated")
    Path(_TRANSLATED).write_text(translated, "utf-8", "surrogateescape")
    _take_option(flags, "-MF")
    flags += [*_CUDA_CODE.split(), f"-fdebug-prefix-map={Path.cwd()}=."] if cuda else []
    _run([compiler, *flags, _TRANSLATED, *(["-fsyntax-only"] if only_parses else ["-c", "-o", output])])


def _take_option(arguments: list[str], option: str) -> str:
    if option not in arguments:
        return ""
    index = arguments.index(option)
    del arguments[index]
    return arguments.pop(index)


def _write_stand_ins() -> None:
    texts = (path.read_text("latin-1") for path in Path().rglob("*") if path.is_file() and path.parts[0][0] != ".")
    named = (name for text in texts for name in _INCLUDE.findall(text))
    headers = dict.fromkeys(filter(LACKING_HEADERS.fullmatch, named), _LACKING_HEADER)
    headers |= {alias: f"#include <{real}>\n" for real, aliases in _ALIASES.items() for alias in aliases.split()}
    for name, text in headers.items():
        (_STAND_IN_FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
        (_STAND_IN_FOLDER / name).write_text(text)


def _run(command: list[str]) -> None:
    ended = subprocess.run(command, stderr=subprocess.PIPE, encoding="utf-8", errors="replace", check=False)
    log = ended.stderr.replace("kerneljudge_type_of_", "")
    if ended.returncode and (first := _ERROR.search(log)) and (lack := lack_behind(first["file"], first["text"])):
        # The errors after it are only its consequences.
        log = f"{log[: first.start('text')]}{LACKS}{lack}\nemulator fatal: the source was not compiled\n"
    sys.stderr.write(log)
    if ended.returncode:
        sys.exit(1)
