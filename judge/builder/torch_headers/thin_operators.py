"""Declarations of torch's operators for the thin header, taken line by line from the installed torch.

Overloads, defaults and the functions of libtorch behind them are thus the real ones. Only the few that a source
names are taken, which is where the time is saved.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kerneljudge.judge.builder.torch_headers.declarations import header_text

# Each takes only types that the thin header has, and has no further overload written by hand in torch's headers.
_OPERATORS = """
arange empty empty_like empty_strided eye full full_like linspace new_empty new_full new_ones new_zeros ones ones_like
rand rand_like randn randn_like zeros zeros_like copy_ fill_ zero_ to

as_strided cat chunk clone constant_pad_nd detach expand expand_as flatten flip index_select narrow permute repeat
reshape reshape_as resize_ select slice split squeeze stack t transpose type_as unsqueeze view view_as

add add_ div div_ mul mul_ neg sub sub_ abs clamp clamp_ clamp_max clamp_min exp log maximum minimum pow reciprocal
rsqrt sqrt tril triu where masked_fill masked_fill_ elu gelu hardsigmoid hardswish hardtanh leaky_relu mish relu relu_
sigmoid silu softplus tanh

amax amin argmax argmin cumprod cumsum gather log_softmax logsumexp max mean min softmax sum

addmm addmm_out bmm bmm_out einsum linear matmul matmul_out mm mm_out

adaptive_avg_pool2d adaptive_avg_pool3d avg_pool1d avg_pool2d avg_pool3d batch_norm conv1d conv2d conv3d
conv_transpose1d conv_transpose2d conv_transpose3d convolution group_norm instance_norm layer_norm max_pool1d
max_pool2d max_pool3d
"""
OPERATORS = frozenset(_OPERATORS.split())

# The functions of libtorch that the thin header's own code calls, by the header that declares them.
_OWN_CALLS = {
    **{
        name: [f"{name}{inplace}_{other}" for inplace in ("", "_") for other in ("Tensor", "Scalar")]
        for name in ("add", "sub", "mul", "div")
    },
    **{name: [name] for name in ("contiguous", "empty_like", "neg")},
    "copy": ["copy_"],
    "fill": ["fill__Scalar"],
    "select": ["select_int"],
}

_METHOD_DECLARATION = re.compile(r"^  (?!return\b)\S[^(\n]* (\w+)\(.*\) const;$", re.MULTILINE)
_METHOD_DEFINITION = re.compile(r"^inline [^(\n]* Tensor::(\w+)\(.*\{\n.*\n\}$", re.MULTILINE)
_FUNCTION = re.compile(r"^inline [^(\n]* (\w+)\(.*\{\n.*\n\}$", re.MULTILINE)
_ENTRY_POINT = re.compile(r"^struct TORCH_API (\w+) \{\n(?:  .*\n)*?(  static [^(\n]* call\(.*;)$", re.MULTILINE)


@dataclass(frozen=True)
class Declarations:
    # For namespace at, before class Tensor.
    entry_points: str
    # For the body of that class.
    methods: str
    # For namespace at, after it.
    operators: str


def declare_operators(torch_include: Path, mentioned: Collection[str]) -> Declarations:
    """What this torch lacks is left out, so that a source which needs it gets the real headers."""
    body, ops = torch_include / "ATen/core/TensorBody.h", torch_include / "ATen/ops"
    entry_points = {
        name: _entry_points(ops, stem).get(name, "") for stem, names in _OWN_CALLS.items() for name in names
    }
    declarations, definitions = [], []
    for name in sorted(OPERATORS.intersection(mentioned)):
        stem = name.removesuffix("_out").removesuffix("_")
        found = _by_name(body, _METHOD_DEFINITION)[name] + _by_name(ops / f"{stem}.h", _FUNCTION)[name]
        declarations += _by_name(body, _METHOD_DECLARATION)[name]
        definitions += found
        for called in re.findall(r"_ops::(\w+)::call", "\n".join(found)):
            entry_points[called] = _entry_points(ops, stem).get(called, "")
    structs = [f"struct {name} {{{call} }};" for name, call in entry_points.items()]
    return Declarations("\n".join(["namespace _ops {", *structs, "}"]), "\n".join(declarations), "\n".join(definitions))


@cache
def _entry_points(ops: Path, stem: str) -> dict[str, str]:
    return dict(_ENTRY_POINT.findall(header_text(ops / f"{stem}_ops.h")))


@cache
def _by_name(header: Path, pattern: re.Pattern[str]) -> defaultdict[str, list[str]]:
    found = defaultdict(list)
    for match in pattern.finditer(header_text(header)):
        found[match[1]].append(match[0])
    return found
