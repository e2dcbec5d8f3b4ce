"""Decides whether the thin header may stand in for torch's, and lays it out for one source file."""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path

from kerneljudge.judge.builder.torch_headers.declarations import header_text, with_torchs_declarations
from kerneljudge.judge.builder.torch_headers.thin_operators import declare_operators

_TENSOR = "#include <kerneljudge/tensor.h>\n"
_EXTENSION = _TENSOR + (
    "#ifdef KERNELJUDGE_PARALLEL\n#include <ATen/Parallel.h>\n#endif\n"
    "#ifdef KERNELJUDGE_BINDING\n#include <kerneljudge/binding.h>\n#endif\n"
)

# What each of torch's headers becomes.
STAND_INS = {
    **dict.fromkeys(("torch/extension.h", "torch/torch.h", "torch/all.h"), _EXTENSION),
    **dict.fromkeys(("pybind11/pybind11.h", "pybind11/stl.h", "torch/python.h"), _EXTENSION),
    **dict.fromkeys(("torch/types.h", "ATen/ATen.h", "ATen/Tensor.h", "ATen/core/Tensor.h"), _TENSOR),
    **dict.fromkeys(("ATen/Dispatch.h", "ATen/Functions.h", "ATen/NativeFunctions.h", "ATen/TensorUtils.h"), _TENSOR),
    **dict.fromkeys(
        ("c10/util/Exception.h", "c10/util/ArrayRef.h", "c10/util/Optional.h", "c10/core/ScalarType.h"),
        "#include <kerneljudge/core.h>\n",
    ),
    "c10/cuda/CUDAException.h": "#include <kerneljudge/cuda_check.h>\n",
    "c10/cuda/CUDAStream.h": "#include <kerneljudge/cuda_stream.h>\n",
    "c10/cuda/CUDAGuard.h": "#include <kerneljudge/cuda_guard.h>\n",
    **dict.fromkeys(("ATen/cuda/CUDAContext.h", "ATen/cuda/Exceptions.h"), "#include <kerneljudge/cuda_context.h>\n"),
}

# Real headers that are small and get along with the thin ones.
_KEPT = {
    "ATen/Parallel.h",
    "c10/cuda/CUDAMathCompat.h",
    "c10/macros/Macros.h",
    "c10/util/BFloat16.h",
    "c10/util/Half.h",
    "c10/util/irange.h",
}

_ALSO_IN_C = {"abs", "exp", "log", "max", "min", "pow", "rsqrt", "sqrt", "tanh"}
_CONVERSION = r"(\.|->)\s*(to|cpu|cuda|toType)\s*\("

# What the real headers always bring along, and the words that show a need for it.
_ON_DEMAND = {
    "#include <c10/util/Half.h>": r"Half\b|_HALF|_REDUCED_|k(Float|F)16",
    "#include <c10/util/BFloat16.h>": r"BFloat16|_REDUCED_",
    "#ifdef __CUDACC__\n#include <cuda_fp16.h>\n#endif": r"(\b|_)half2?\b|2half|half2|__h[a-z]",
    "#ifdef __CUDACC__\n#include <cuda_bf16.h>\n#endif": r"bfloat16",
    "#include <c10/util/irange.h>": r"\birange\b",
    "#define KERNELJUDGE_ACCESSORS": r"[aA]ccessor",
    "#define KERNELJUDGE_CONVERSIONS": _CONVERSION,
    "#include <stdexcept>\n#include <string>\n#define KERNELJUDGE_STRING": (
        r'string|\.str\(|"(cuda|cpu)\b|(runtime|logic)_error|invalid_argument|out_of_range|PYBIND11_MODULE'
    ),
    "#include <vector>\n#define KERNELJUDGE_VECTOR": r"\bvector\s*[<{(]|std::vector|\.vec\(|PYBIND11_MODULE",
    "#include <tuple>": r"tuple|\btie\b|std::get|PYBIND11_MODULE",
    "#include <array>": r"\barray\s*<|std::array",
    "#define KERNELJUDGE_PARALLEL": r"parallel_(for|reduce)|at::get_(num_threads|thread_num)",
    "#define KERNELJUDGE_BINDING": r"PYBIND11_MODULE",
    "#define KERNELJUDGE_CUBLAS": r"(?i:cublas|CUDABlas)",
    "#include <algorithm>": r"std::(min|max|clamp|sort|fill|copy|find|reverse|transform|\w+_of)|namespace\s+std",
    "#include <numeric>": r"accumulate|iota|std::(gcd|lcm)",
    "#include <functional>": r"std::(function|multiplies|plus|greater|less|hash)",
    "#include <memory>": r"(unique|shared)_ptr|make_(unique|shared)",
    "#include <iostream>": r"\b(cout|cerr|endl)\b",
    "#include <sstream>": r"stringstream",
    "#include <map>": r"\bmap\s*<",
    "#include <unordered_map>": r"unordered_map",
    "#include <mutex>": r"mutex|call_once",
}

# Sources that would compile with the thin header, but to something else.
_NEEDS_REAL = re.compile(
    r"""
    ^[ \t]*\#[ \t]*(if|elif).*\b(TORCH_(?!EXTENSION_NAME)|AT_|C10_|CAFFE2_|PYBIND11_|PY_|Py_|CUBLAS_|CUSPARSE_)
    | \brequires_grad\s*\(\s*(?!\)|false\s*\))
    | \.\s*def\s*\(\s*(?![\s"])
    | \bnamespace\s+(at|c10|torch)\s*(\{|::)
    """,
    re.MULTILINE | re.VERBOSE,
)

# The memory layouts that the thin header repeats, as the installed torch must spell them.
_LAYOUTS = (
    ("ATen/core/Generator.h", "private: c10::intrusive_ptr<c10::GeneratorImpl> impl_; };"),
    ("ATen/core/IListRef.h", "#define TORCH_ILISTREF_FORALL_TAGS(_, ...) \\ _(Unboxed,"),
    ("ATen/core/IListRef.h", "Payload() : boxed(nullptr) {} }; Payload payload_; IListRefTag tag_; };"),
    ("ATen/core/TensorBase.h", "c10::intrusive_ptr<TensorImpl, UndefinedTensorImpl> impl_;"),
    ("c10/core/Device.h", "using DeviceIndex = int8_t;"),
    ("c10/core/Device.h", "DeviceType type_; DeviceIndex index_ = -1;"),
    ("c10/core/Scalar.h", "enum class Tag { HAS_d, HAS_i, HAS_u, HAS_z, HAS_b,"),
    ("c10/core/Scalar.h", "Tag tag; union v_t { double d{}; int64_t i;"),
    ("c10/core/Stream.h", "using StreamId = int64_t;"),
    ("c10/core/Stream.h", "Device device_; StreamId id_; public:"),
    ("c10/core/SymInt.h", "-1LL & static_cast<int64_t>(~(1ULL << 62)); int64_t data_; };"),
    ("c10/cuda/CUDAStream.h", "private: Stream stream_; };"),
    ("c10/util/OptionalArrayRef.h", "std::optional<ArrayRef<T>> wrapped_opt_array_ref; };"),
    ("torch/csrc/inductor/aoti_torch/c/macros.h", "using AOTITorchError = int32_t;"),
    ("torch/csrc/utils/pybind.h", 'PYBIND11_TYPE_CASTER(at::Tensor, _("torch.Tensor")); bool load(handle src, bool'),
    ("torch/headeronly/core/DeviceType.h", "enum class DeviceType : int8_t { CPU = 0, CUDA = 1,"),
    ("torch/headeronly/core/Layout.h", "enum class Layout : int8_t { Strided,"),
    ("torch/headeronly/core/MemoryFormat.h", "int8_t { Contiguous, Preserve, ChannelsLast, ChannelsLast3d,"),
    ("torch/headeronly/core/ScalarType.h", "enum class ScalarType : int8_t {"),
    ("torch/headeronly/util/HeaderOnlyArrayRef.h", "const T* Data; /// The number of elements. size_type Length;"),
)

# How gcc, and so torch, spells the types whose names differ from the header's.
_SPELLINGS = {
    "uint8_t": "unsigned char",
    "int8_t": "signed char",
    "int16_t": "short int",
    "int64_t": "long int",
    "uint16_t": "short unsigned int",
    "uint32_t": "unsigned int",
    "uint64_t": "long unsigned int",
}


def thin_may_stand_in(torch_include: Path, text: str) -> bool:
    bound = re.findall(r'\.\s*def\s*\(\s*"(\w+)"', text)
    return (
        layouts_match(torch_include)
        and not _NEEDS_REAL.search(text)
        and len(bound) == len(set(bound))
        and all(name in STAND_INS or name in _KEPT for name in torch_includes(torch_include, text))
    )


def torch_includes(torch_include: Path, text: str) -> set[str]:
    """The headers of torch, pybind11 and Python that a source includes."""
    named = set(
        re.findall(r'^[ \t]*#[ \t]*include[ \t]*[<"]((?:[\w+-]{1,60}/){0,9}[\w.+-]{1,99})[>"]', text, re.MULTILINE)
    )
    roots = (torch_include, torch_include / "torch/csrc/api/include")
    return {name for name in named if name == "Python.h" or any((root / name).is_file() for root in roots)}


def thin_tree(torch_include: Path, text: str) -> dict[str, bytes]:
    """The folder that goes before torch's own on the include path."""
    declarations = declare_operators(torch_include, _called_names(text))
    wanted = [lines for lines, words in _ON_DEMAND.items() if re.search(words, text + declarations.entry_points)]
    generated = {
        "kerneljudge/on_demand.h": "\n".join(["#pragma once", *wanted, ""]),
        "kerneljudge/scalar_types.h": _scalar_types(torch_include),
        "kerneljudge/entry_points.h": declarations.entry_points,
        "kerneljudge/methods.h": declarations.methods,
        "kerneljudge/operators.h": declarations.operators,
    }
    return {name: content.encode() for name, content in (own_headers(torch_include) | STAND_INS | generated).items()}


def _called_names(text: str) -> set[str]:
    names = set(re.findall(r"\b(\w+)\s*\(", text))
    # A kernel's own exp() or max() is not torch's, and declaring torch's would cost time.
    if not re.search(r"\busing\s+(namespace\s+)?(at|torch)\b", text):
        names -= _ALSO_IN_C - set(re.findall(r"(?:\.|->|\b(?:at|torch)::)\s*(\w+)", text))
    return names | ({"to"} if re.search(_CONVERSION, text) else set())


@cache
def layouts_match(torch_include: Path) -> bool:
    return all(spelling in " ".join(header_text(torch_include / name).split()) for name, spelling in _LAYOUTS)


@cache
def own_headers(torch_include: Path) -> dict[str, str]:
    """The files of include/, as they are for this torch."""
    written = (file for file in (files(__package__) / "include").iterdir() if file.name.endswith(".h"))
    return {f"kerneljudge/{file.name}": with_torchs_declarations(torch_include, file.read_text()) for file in written}


@cache
def _scalar_types(torch_include: Path) -> str:
    source = (torch_include / "torch/headeronly/core/ScalarType.h").read_text()
    rows = re.findall(r"^\s*_\((.+), (\w+)\) /\* \d+ \*/", source, re.MULTILINE)
    entries = " ".join(f'_({name}, "{_SPELLINGS.get(cpp_type, cpp_type)}")' for cpp_type, name in rows)
    return f"#define KERNELJUDGE_SCALAR_TYPES(_) {entries}\n"
