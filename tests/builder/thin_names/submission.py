"""Calls every name of the thin header and notes what it gives. As a script it is built by torch itself."""

import hashlib
import json
import re
import sys
from pathlib import Path

import numpy as np
import torch
from torch.utils.cpp_extension import load

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
FILES = ["together.cpp"] if __name__ == "__main__" else ["host.cpp", "operators.cpp"]
FILES += ["kernels.cu"] if DEVICE == "cuda" else []
INCLUDE = Path(torch.__file__).with_name("include")
SCALAR_TYPE_HEADER = INCLUDE / "torch/headeronly/core/ScalarType.h"
SCALAR_TYPES = re.findall(r" (\w+)\) /\* \d+ \*/", SCALAR_TYPE_HEADER.read_text())
# Newer releases have dropped it.
HAS_STRING_VIEW = any("using string_view" in each.read_text() for each in INCLUDE.glob("c10/util/string_view.h"))
ON_A_MATRIX = ("factories", "arguments", "shapes", "arithmetic", "reductions", "options")
TYPES = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64 complex64 float8_e4m3fn uint16"

names = load(
    "names",
    [str(Path(__file__).parent / file) for file in FILES],
    extra_cflags=[
        "-fopenmp",
        "--param=ggc-min-heapsize=2097152",  # Only saves time.
        "-DWITH_KERNELS" if DEVICE == "cuda" else "",
        f"-DHAS_STRING_VIEW={int(HAS_STRING_VIEW)}",
        "-DSCALAR_TYPES=" + ",".join(f"at::k{name}" for name in SCALAR_TYPES),
    ],
)


class ModelNew(torch.nn.Module):
    pass


def describe(value):
    if isinstance(value, torch.Tensor):
        bits = value.detach().cpu().flatten().clone().view(torch.uint8).numpy().tobytes()
        return f"{value.dtype} {value.device} {value.shape} {value.stride()} {hashlib.sha256(bits).hexdigest()[:16]}"
    if isinstance(value, list | tuple):
        return [type(value).__name__, *map(describe, value)]
    return repr(value)


def outcome(function, *args, **kwargs):
    try:
        return describe(function(*args, **kwargs))
    except TypeError as error:
        return "refused" if re.search("incompatible function arguments", str(error)) else repr(error)
    except Exception as error:
        return type(error).__name__ + ": " + re.sub(r'AT ".*":|at ".*":', "", str(error))


def report():
    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    x, volume = torch.randn(4, 6).to(DEVICE), torch.randn(2, 2, 4, 4, 4).to(DEVICE)
    typed = [(x.abs() * 3).to(getattr(torch, name)) for name in TYPES.split()]
    layouts = [x.t(), x[1:, ::2], torch.nn.Parameter(x), volume[:, :1], volume[:0]]
    layouts += [volume[0].to(memory_format=torch.channels_last), volume.to(memory_format=torch.channels_last_3d)]
    values = [None, True, 0, -3, 2**31, 2**63, 0.1, "中", b"a", [1, 2], (3,), range(2), [0.5], [], x, [x], x[0, 0]]
    values += [np.int64(4), np.float32(2.5), np.True_, torch.tensor(5), x.shape, {1: 2}, object()]
    scaled = x.clone()
    names.scale(scaled)

    found = {name: describe(getattr(names, name)(x)) for name in ON_A_MATRIX}
    found |= {
        name: describe(getattr(names, name)())
        for name in ("constants", "scalar_types", "standard_library", "undefined")
    }
    found |= {
        "layers": describe(names.layers(volume)),
        "facts": [names.facts(tensor) for tensor in typed + layouts],
        "overloads": describe(names.overloads(-1.3)),
        "elements": describe(names.elements(x.cpu())),
        "dispatch": [outcome(names.dispatch, macro, tensor.cpu()) for macro in range(12) for tensor in typed],
        "fail": [outcome(fail, way, x) for fail in (names.fail, names.fail_wrapped) for way in range(18)],
        "identity": [names.same_tensor(x) is x, describe(scaled), names.__doc__],
        "named": [
            outcome(names.named, *args, **kwargs)
            for args in ((), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4))
            for kwargs in ({}, {"a": 5}, {"c": 6}, {"d": 7})
        ],
    }
    for name in dir(names):
        if name.startswith("same_"):
            found[name] = [outcome(getattr(names, name), value) for value in values]
    if DEVICE == "cuda":
        found["kernels"] = describe(names.kernels(x))
        with torch.cuda.stream(torch.cuda.Stream()):
            found["side_stream"] = names.cuda_facts(x)
        found["default_stream"] = names.cuda_facts(x)
    return found


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(report()))
