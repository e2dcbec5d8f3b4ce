"""The C++ that the judge adds to a file, so that it can call `solve`."""

from collections.abc import Sequence

from kerneljudge.judge.problem.entry import TYPES, Parameter

MAX_DIMENSIONS = 8
ENTRY_SYMBOL = "kerneljudge_entry"

GENERIC_HEADER = f"""#pragma once
#include <stdint.h>

// A contiguous tensor. A number comes as an array of no dimensions that holds one int64_t or one double.
struct Array {{
  void* data;
  int64_t size;
  int64_t dimensions;
  int64_t shape[{MAX_DIMENSIONS}];
}};
"""

GENERIC_PARAMETERS = ("const Array* inputs", "const Array* weights", "const Array* outputs")


def headers_of(parameters: Sequence[Parameter], *, cuda: bool) -> list[str]:
    if not parameters:
        return ["kerneljudge.h"]
    own = {TYPES[parameter.type].cuda_header for parameter in parameters} if cuda else set()
    return [*sorted(filter(None, own)), "stdint.h"]


def wrapper_source(parameters: Sequence[Parameter], *, cuda: bool, function: str = "solve") -> str:
    """Goes at the end of the contestant's file, so that the compiler checks `solve` against the problem.

    Where the problem has a `void*`, the function chooses its own types, as if it were called through ctypes.
    """
    types = [parameter.spelled_type(cuda=cuda) for parameter in parameters] or ["const Array*"] * 3
    headers = [*headers_of(parameters, cuda=cuda), "exception", *(["cuda_runtime.h"] if cuda else [])]
    includes = "".join(f"#include <{header}>\n" for header in headers)
    values = ", ".join(
        f"*static_cast<{'KerneljudgePointer' if 'void' in name else name}*>(kerneljudge_values[{index}])"
        for index, name in enumerate(types)
    )
    exact = f"void (*const solve_as_declared)({', '.join(types)}) = {function}; (void)solve_as_declared;"
    pointer = "struct KerneljudgePointer { void* p; template <class T> operator T*() const { return (T*)p; } };"
    untyped = any(parameter.type == "void" for parameter in parameters)
    status = "const cudaError_t status = cudaGetLastError(); return status ? cudaGetErrorString(status) : nullptr;"
    return f"""

#line 1 "entry point"
{includes}{pointer if untyped else ""}
extern "C" __attribute__((visibility("default"))) const char* {ENTRY_SYMBOL}(void** kerneljudge_values) {{
  static thread_local char kerneljudge_error[500];
  {"" if untyped else exact}
  try {{
    {function}({values});
  }} catch (const std::exception& error) {{
    return __builtin_strncpy(kerneljudge_error, error.what(), sizeof kerneljudge_error - 1);
  }}
  {status if cuda else "return nullptr;"}
}}
"""
