"""A manifest's `entry`: the parameters of a compiled submission's function.

A declaration is `C type and name = Python expression`. A problem that declares none gets one generic signature.
"""

import ctypes
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kerneljudge.judge.problem.formula import parse_expression


@dataclass(frozen=True)
class CType:
    # The name of torch's type. None: any.
    dtype: str | None
    # None: only pointers to it can be passed.
    scalar: Any = None
    cuda_header: str | None = None
    # Its bits, where C++ has no such type.
    on_cpu: str | None = None


TYPES = {
    "void": CType(None),
    "float": CType("float32", ctypes.c_float),
    "double": CType("float64", ctypes.c_double),
    "bool": CType("bool", ctypes.c_bool),
    "int": CType("int32", ctypes.c_int32),
    "int8_t": CType("int8", ctypes.c_int8),
    "uint8_t": CType("uint8", ctypes.c_uint8),
    "int16_t": CType("int16", ctypes.c_int16),
    "int32_t": CType("int32", ctypes.c_int32),
    "int64_t": CType("int64", ctypes.c_int64),
    "__half": CType("float16", cuda_header="cuda_fp16.h", on_cpu="uint16_t"),
    "__nv_bfloat16": CType("bfloat16", cuda_header="cuda_bf16.h", on_cpu="uint16_t"),
    "__nv_fp8_e4m3": CType("float8_e4m3fn", cuda_header="cuda_fp8.h", on_cpu="uint8_t"),
    "__nv_fp8_e5m2": CType("float8_e5m2", cuda_header="cuda_fp8.h", on_cpu="uint8_t"),
}


_DECLARATION = re.compile(r"\s*(?:(const|inout)\s+)?(\w+)(\s*\*\s*|\s+)([A-Za-z_]\w*)\s*(?:=\s*(.+?)\s*)?", re.DOTALL)


@dataclass(frozen=True, kw_only=True)
class Parameter:
    name: str
    type: str
    is_pointer: bool
    is_output: bool
    expression: str
    # An argument that `solve` writes to, and that `forward` does not return.
    is_inout: bool = False

    @property
    def is_written(self) -> bool:
        return self.is_output or self.is_inout

    def spelled_type(self, *, cuda: bool) -> str:
        name = self.type if cuda else TYPES[self.type].on_cpu or self.type
        return name if not self.is_pointer else f"{name}*" if self.is_written else f"const {name}*"


def parse_entry(declarations: Sequence[str]) -> list[Parameter]:
    """Raises ValueError."""
    parameters = [_parse(declaration) for declaration in declarations]
    if len({parameter.name for parameter in parameters}) < len(parameters):
        raise ValueError("two parameters of the entry point have one name")
    if parameters and not any(parameter.is_written for parameter in parameters):
        raise ValueError("the entry point has no output, such as 'float* y = torch.empty_like(x)'")
    return parameters


def _parse(declaration: str) -> Parameter:
    found = _DECLARATION.fullmatch(declaration)
    if not found:
        raise ValueError(f"{declaration!r} is not like 'const float* x' or 'int64_t n = x.numel()'")
    qualifier, type_name, star, name, expression = found.groups()
    is_pointer = "*" in star
    if type_name not in TYPES or not (is_pointer or TYPES[type_name].scalar):
        raise ValueError(f"{declaration!r} has a type that cannot be passed; the types are {', '.join(TYPES)}")
    try:
        parse_expression(expression or name)
    except ValueError as error:
        raise ValueError(f"{declaration!r} has no Python expression after its '='") from error
    if qualifier == "inout" and not is_pointer:
        raise ValueError(f"{declaration!r} is no pointer, so it cannot be inout")
    return Parameter(
        name=name,
        type=type_name,
        is_pointer=is_pointer,
        is_output=is_pointer and not qualifier,
        is_inout=qualifier == "inout",
        expression=expression or name,
    )
