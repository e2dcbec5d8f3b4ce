"""The fallback: which of torch's own headers a source gets, and that it is compiled with them only once."""

import re

import pytest

from kerneljudge.judge.builder import Builder, Headers
from kerneljudge.judge.builder.messages.diagnostics import Message
from kerneljudge.judge.builder.toolchain import find_toolchain
from kerneljudge.judge.builder.torch_headers.lean import full_may_differ, lean_may_stand_in, lean_tree, operator_header
from kerneljudge.judge.platforms.cpu import cpu_device
from tests.builder.samples import CPP, MODEL, PROBLEM, inline_cpp, python, zipped

EXTENSION = "#include <torch/extension.h>\n"
# The thin header cannot stand in for it.
SMALL = "#include <c10/macros/Export.h>\nnamespace c10 {}\n"


def built(builder, submission):
    """The build, and how often it was tried with real headers."""
    said = []
    build = builder.build(PROBLEM, submission, cpu_device(), progress=said.append)
    return build, sum("real headers" in str(text) for text in said)


def included(source, header):
    return set(re.findall(r"#include <(.+)>", lean_tree(EXTENSION + source)[header].decode()))


def test_names_that_the_thin_header_lacks_are_compiled_once_with_the_real_ones_and_loaded(cpu_judge, lasting):
    body = "torch::NoGradGuard guard;\n  return F::dropout(at::positive(y), F::DropoutFuncOptions().training(false));"
    submission = inline_cpp("namespace F = torch::nn::functional;\n" + CPP.replace("return y;", body))
    build, tries = built(Builder(cpu_judge.forks, lasting), submission)
    assert ([extension.headers for extension in build.extensions], tries) == ([Headers.FULL], 1), build.log
    assert build.diagnostics == ()
    assert cpu_judge.run(PROBLEM, submission, build, mode="test").verdict == "accepted"


@pytest.mark.parametrize(
    ("code", "message", "headers", "expected_tries"),
    [
        ("int a = c10::missing;", "'missing' is not a member of 'c10'", Headers.LEAN, 1),
        ("namespace c10 { struct Left; } c10::Left out;", "incomplete type", Headers.FULL, 2),
    ],
)
def test_error_stands_unless_what_was_left_out_could_mend_it(builder, code, message, headers, expected_tries):
    build, tries = built(builder, python(f"load_inline('a', {SMALL + code!r}, no_implicit_headers=True)", MODEL))
    assert message in build.failure.message
    assert (build.extensions[0].headers, tries) == (headers, expected_tries)


def test_sources_that_take_turns_are_all_parsed_before_any_is_compiled(builder, monkeypatch):
    monkeypatch.setattr("kerneljudge.judge.builder.compiling.compiler.compilers_at_once", lambda: 1)
    files = {"a.cpp": 'asm("no_such_instruction");', "b.cpp": "#include <c10/macros/Macros.h>\nint a = b;"}
    files["main.py"] = python("load('a', ['a.cpp', 'b.cpp'])", MODEL).content.decode()
    submission = zipped(files)
    assert "no_such_instruction" not in built(builder, submission)[0].log
    submission = zipped(files | {"b.cpp": "#include <c10/macros/Macros.h>"})
    assert "no_such_instruction" in built(builder, submission)[0].log


@pytest.mark.parametrize(
    ("source", "part"),
    [
        ("torch::nn::functional::relu(x);", "torch/nn/functional.h"),
        ("namespace F = torch::nn::functional;", "torch/nn/functional.h"),
        ("using namespace torch::nn; Linear layer(1, 2);", "torch/nn.h"),
        ("torch::NoGradGuard guard;", "torch/utils.h"),
        ("torch :: fft :: rfft(x);", "torch/fft.h"),
        ("struct A : torch::autograd::Function<A> {};", "torch/autograd.h"),
        ('torch::load(x, "x.pt");', "torch/serialize.h"),
        ("torch::optim::SGD* optimizer;", "torch/optim.h"),
        ("THPVariable_Wrap(x);", "torch/python.h"),
    ],
)
def test_source_gets_the_part_of_the_front_end_that_it_names(source, part):
    assert included(source, "torch/extension.h") - included("", "torch/extension.h") == {part}
    assert not lean_may_stand_in(EXTENSION + source)
    assert lean_may_stand_in(
        f'{EXTENSION}torch::Tensor y = torch::sin(x); auto text = "torch::nn::Linear"; // {source}'
    )


def test_source_gets_the_operators_that_it_names():
    plain = included("", "ATen/Functions.h")
    assert included("at::linalg_svd_out; cummax(x);", "ATen/Functions.h") - plain == {
        "ATen/ops/linalg_svd.h",
        "ATen/ops/cummax.h",
    }
    assert len(plain) < 300
    assert "ATen/NativeFunctions.h" not in lean_tree("at::native::any_name(x);")
    assert "ATen/Functions.h" not in lean_tree("ATEN_FN2(linalg_svd, U)(x);")


def test_every_function_of_the_installed_torch_leads_to_its_header():
    include = find_toolchain().torch_includes[0]
    stems = set(re.findall(r"^#include <ATen/ops/(\w+)\.h>", (include / "ATen/Functions.h").read_text(), re.MULTILINE))
    assert len(stems) > 1000
    for stem in stems - {"from_blob"}:
        names = re.findall(r"^inline [^(\n]* (\w+)\(", (include / f"ATen/ops/{stem}.h").read_text(), re.MULTILINE)
        assert set(map(operator_header, names)) <= {stem}


@pytest.mark.parametrize(
    ("error", "file", "differs"),
    [
        ('namespace "torch" has no member "mps"', None, True),
        ('namespace "at" has no member "max_pool2d"', "cuda.cu", True),
        ('identifier "relu" is undefined', "cuda.cu", False),
        ('class "at::Tensor" has no member "shape"', "cuda.cu", False),
    ],
)
def test_only_what_the_source_does_not_name_can_be_missing(error, file, differs):
    assert full_may_differ(Message("error", error, file), "at::max_pool##N##d(relu(x))") == differs
