import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from kerneljudge.judge.builder import Headers
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.builder.torch_headers.declarations import with_torchs_declarations
from kerneljudge.judge.builder.torch_headers.thin import STAND_INS, layouts_match, own_headers, thin_may_stand_in
from kerneljudge.judge.builder.torch_headers.thin_operators import OPERATORS
from kerneljudge.judge.device import find_device
from kerneljudge.judge.files import write_folder
from kerneljudge.judge.languages.cpp import code_of
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.runtime.loading.manifest import library_file
from kerneljudge.judge.submission import Submission
from tests.builder.header_names import offered_names
from tests.builder.samples import MODEL, NAMES, PROBLEM, python

TORCH_INCLUDE = find_toolchain().torch_includes[0]
HEADER = "".join(own_headers(TORCH_INCLUDE).values())
# Only the header's own code and the operators' definitions can do anything with these.
INTERNAL = {
    *(
        "TensorImpl",
        "UndefinedTensorImpl",
        "_singleton",
        "DeprecatedTypeProperties",
        "IListRef",
        "Dimname",
        "DimnameList",
    ),
    *("SymIntArrayRef", "OptionalSymIntArrayRef", "ExchangeDevice", "MaybeSetDevice", "c10_cuda_check_implementation"),
    *("THPVariable_Wrap", "_object", "translate_exception_to_python", "aoti_torch_dtype_element_size"),
    *("PyObject", "PyTypeObject", "_typeobject"),
}
# Torch's own text, which differs between releases, and which its macros use.
BEHIND_CUDA_CHECK = offered_names(
    with_torchs_declarations(TORCH_INCLUDE, "#pragma from_torch c10/cuda/CUDAException.h c10::cuda")
)

REPORT_AS_BUILT = """
import json, sys, types
from kerneljudge.judge.runtime.loading.loader import load_submission
target = open(sys.argv[1], "w")
load_submission(types.ModuleType("problem"))
json.dump(sys.modules["submission"].report(), target)
target.close()
"""


@pytest.mark.parametrize("kind", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_thin_build_gives_the_same_bits_as_torchs_own(builder, lasting, tmp_path, kind):
    environment = os.environ | {"TORCH_EXTENSIONS_DIR": str(lasting / kind)}
    environment["PATH"] += f":{Path(sys.executable).parent}"
    if kind == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = ""
    # A run that was killed leaves it, and torch would wait for it for ever.
    (lasting / kind / "names/lock").unlink(missing_ok=True)
    with subprocess.Popen([sys.executable, NAMES / "submission.py", tmp_path / "real.json"], env=environment) as real:
        build = builder.build(PROBLEM, Submission.read(NAMES), find_device(kind), headers=Headers.THIN)
        assert not build.failure, build.log
        write_folder(tmp_path, build.files)
        subprocess.run([sys.executable, "-c", REPORT_AS_BUILT, "thin.json"], cwd=tmp_path, env=environment, check=True)
    assert real.returncode == 0
    thin, expected = (json.loads((tmp_path / name).read_text()) for name in ("thin.json", "real.json"))
    assert thin.keys() == expected.keys()
    for name in expected:
        assert thin[name] == expected[name], name


def uncovered(header):
    used = code_of("".join(path.read_text() for path in NAMES.glob("*.c*")))
    names = {name for name in offered_names(header) | OPERATORS if not name.lower().startswith("kerneljudge")}
    return names - set(re.findall(r"\w+", used)) - INTERNAL - BEHIND_CUDA_CHECK


def test_the_comparison_uses_every_name_of_the_thin_header():
    assert uncovered(HEADER) == set()
    assert offered_names(HEADER) >= INTERNAL
    included = "".join(path.read_text() for path in NAMES.glob("*.c*"))
    assert [name for name in STAND_INS if f"#include <{name}>" not in included] == []


@pytest.mark.parametrize(
    ("after", "addition"),
    [
        ("class Tensor : public TensorBase {\n public:\n", "  const std::vector<int>& added() const { return a; }\n"),
        ("namespace torch {\nusing namespace at;\n", "template <typename T>\nT added(T value);\n"),
        ("namespace torch {\nusing namespace at;\n", "using added = int;\n"),
        ("namespace torch {\nusing namespace at;\n", "struct added {};\n"),
        ("constexpr auto kF16 = kHalf, ", "added = kHalf, "),
        ("enum class Layout : int8_t { ", "added, "),
        ("#pragma once\n", "#define added(a) \\\n  a\n"),
    ],
    ids=["method", "template", "alias", "type", "constant", "enumerator", "macro"],
)
def test_a_name_that_is_added_and_not_compared_is_found(after, addition):
    assert uncovered(HEADER.replace(after, after + addition, 1)) == {"added"}


def test_the_comparison_calls_every_overload_and_operator_sign(builder, tmp_path):
    """Without optimization a library holds just the inline functions that it calls, unless told to keep them all."""

    def functions(submission):
        build = builder.build(PROBLEM, submission, cpu_device(), headers=Headers.THIN)
        (tmp_path / "library").write_bytes(build.files[library_file(build.extensions[0].request.digest)])
        listing = subprocess.check_output(["nm", "--defined-only", tmp_path / "library"], text=True)
        return set(re.findall(r"_ZN[KOR]*(?:2at|3c10|5torch|6caffe2|8pybind11)\w+", listing))

    everything = functions(
        python('load_inline("a", "// PYBIND11_MODULE .to(", extra_cflags=["-fkeep-inline-functions"])', MODEL)
    )
    assert len(everything) > 150
    # Only kernels.cu can call cuda().
    assert everything - functions(Submission.read(NAMES)) <= {"_ZNK2at6Tensor4cudaEv"}


@pytest.mark.parametrize(
    "source",
    [
        "#if TORCH_VERSION_MAJOR >= 2\n#endif",
        "#ifdef AT_PARALLEL_OPENMP\n#endif",
        "auto options = torch::TensorOptions().requires_grad(true);",
        'm.def("f", one); m.def("f", other);',
        "m.def(name, function);",
        "#include <ATen/AccumulateType.h>",
        "#include <Python.h>",
        "namespace at { void f(); }",
    ],
)
def test_source_that_could_mean_something_else_gets_the_real_headers(source):
    assert thin_may_stand_in(TORCH_INCLUDE, "#include <torch/extension.h>\n")
    assert not thin_may_stand_in(TORCH_INCLUDE, "#include <torch/extension.h>\n" + source)


def test_a_torch_with_other_layouts_gets_the_real_headers(tmp_path):
    for folder in ("ATen", "torch"):
        (tmp_path / folder).symlink_to(TORCH_INCLUDE / folder)
    changed = {
        f"c10/{path.parent.name}/{path.name}": path.read_bytes().replace(b"HAS_d, HAS_i,", b"HAS_i, HAS_d,")
        for path in TORCH_INCLUDE.glob("c10/*/*.h")
    }
    write_folder(tmp_path, changed)
    assert layouts_match(TORCH_INCLUDE)
    assert not layouts_match(tmp_path)
