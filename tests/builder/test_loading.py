"""Files as people really write them, through the whole judge."""

import re
from dataclasses import replace

import pytest

from kerneljudge.judge.builder import Build, Headers
from kerneljudge.judge.submission import Submission
from tests.builder.samples import CPP, DECLARATION, H100, MODEL, PROBLEM, inline_cpp, inline_cuda, python, zipped

BUILD = f'load_inline("scale", {CPP!r}, functions=["run"])'
SAME = "class ModelNew(Model):\n    pass\n"
CUDA_BUILD = f'load_inline("scale", "{DECLARATION}", "// kernels", functions=["run"])'

ACCEPTED = {
    "at import": python(f"extension = {BUILD}", MODEL),
    "in __init__": python(f"""
        class ModelNew(Model):
            def __init__(self, shift):
                super().__init__(shift)
                self.extension = torch.utils.cpp_extension.{BUILD}
            def forward(self, x):
                return self.extension.run(x, self.weight, self.shift)
        """),
    "in every forward": python(f"""
        class ModelNew(Model):
            def forward(self, x):
                return {BUILD}.run(x, self.weight, self.shift)
        """),
    "random name, empty flags": python(
        f"import uuid\nextension = load_inline('x' + uuid.uuid4().hex, {CPP!r}, functions='run', extra_cflags=[''], "
        "extra_ldflags=[''], build_directory='/no/such/folder', verbose=True)",
        MODEL,
    ),
    "writes its source to /tmp": python(
        f"""
        import os
        os.makedirs("/tmp/extensions", exist_ok=True)
        with open("/tmp/extensions/scale.h", "w") as file:
            file.write({CPP!r})
        extension = load_inline("a", "#include <scale.h>", functions=["run"], extra_include_paths=["/tmp/extensions"])
        """,
        MODEL,
    ),
    "imports its extension": python(f"{BUILD}\nimport scale as extension", MODEL),
    "another file of a zip writes to /tmp": zipped(
        {"main.py": "from b.c import extension" + MODEL,
         "b/c.py": python(f"open('/tmp/log', 'w')\nextension = {BUILD}").content.decode()}
    ),
    "own Model and inputs": python(
        SAME, "class Model: pass\ndef get_inputs(): return [torch.zeros(1)]\ndef get_init_inputs(): return []"
    ),
    "imports the problem": python("from scale_reference import Model as A\nfrom kb.level1.p7 import Model\n", SAME),
    "imports the problem in other ways": python(
        "import torchcode as original, kb.p7\nfrom level1 import p7\nfrom naive import *\n",
        "from a import (\n  Model,\n)\n",
        "assert original.Model is kb.p7.Model is p7.Model is Model\n", SAME,
    ),
    "optional package stays missing": python(
        "try:\n    from apex import *\nexcept ImportError:\n    class ModelNew(Model): pass\n"
    ),
    "named like a package": python("import numpy\nassert numpy.ones(1)\n", SAME, name="numpy.py"),
    "exits after its own test": python(SAME, "import argparse\nargparse.ArgumentParser().parse_args()\nexit(0)"),
    "main block": python(SAME, "if __name__ == '__main__':\n    raise ValueError"),
    "other names of cpp_extension": python("from torch.utils.cpp_extension import CUDA_HOME, include_paths\n", SAME),
    "dataclass": python("import dataclasses\n@dataclasses.dataclass\nclass Tile:\n    size: 'int'\n", SAME),
    "coding line": Submission("a.py", ("# coding: gbk\n# 中文\n" + SAME).encode("gbk")),
    "modules in a zip": zipped(
        {"a/main.py": "from .b import ModelNew as B\nimport c\nclass ModelNew(B): pass", "a/c.py": "", "a/bad.py": "(",
         "a/b.py": "from reference import Model\n" + SAME}
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", ACCEPTED)
def test_file_is_accepted_unchanged(check, name):
    result = check(ACCEPTED[name])
    assert result.verdict == "accepted", result.message + result.log


@pytest.mark.parametrize("name", ["at import", "in __init__", "in every forward"])
def test_build_is_found_before_the_run(cpu_judge, name):
    build = cpu_judge.build(PROBLEM, ACCEPTED[name])
    assert [extension.headers for extension in build.extensions] == [Headers.THIN]
    assert Build.from_bytes(build.to_bytes()) == build


def test_build_that_depends_on_the_data_is_made_late(cpu_judge, check):
    submission = python(f"""
        class ModelNew(Model):
            def forward(self, x):
                float(x[0])
                try:
                    return {BUILD}.run(x, self.weight, self.shift)
                except:
                    return x
        """)
    assert cpu_judge.build(PROBLEM, submission).extensions == ()
    assert check(submission).verdict == "accepted"


def test_windows_file_with_chinese_text_and_its_own_module(check):
    source = CPP.replace("  auto y", '  TORCH_CHECK(x.dim() == 1, "必须是一维");  // 检查\n  auto y')
    source += 'PYBIND11_MODULE(scale, m) { m.def("run", &run, "缩放"); }'
    text = python(f'# 注释\nextension = load_inline("scale", r"""{source}""")', MODEL).content
    result = check(Submission("解答.py", b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")))
    assert result.verdict == "accepted", result.message


def test_two_extensions_with_one_name_stay_apart(check):
    other = BUILD.replace("+ shift", "+ 2 * shift")
    forward = "lambda x, weight, shift: 2 * first.run(x, weight, shift) - second.run(x, weight, shift) + shift"
    submission = python(f"first = {BUILD}\nsecond = {other}\nclass extension:\n    run = {forward}\n", MODEL)
    assert check(submission).verdict == "accepted"


def test_load_takes_sources_and_headers_from_a_zip_and_from_temporary_files(cpu_judge, check):
    loading = """
        import pathlib, tempfile
        binding = tempfile.NamedTemporaryFile("w", suffix=".cpp")
        binding.write('#include <run.h>\\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", run); }')
        binding.flush()
        here = pathlib.Path(__file__).parent
        extension = load("scale", ["源码/run.cpp", binding.name], extra_include_paths=[str(here / "headers")])
        """
    submission = zipped(
        {
            "model.py": python(loading, MODEL).content.decode(),
            "源码/run.cpp": '#include "../headers/run.h"\n' + CPP,
            "headers/run.h": "#include <torch/extension.h>\n" + DECLARATION,
        }
    )
    # With no late build: the finder and the player must arrive at the same request.
    result = cpu_judge.run(PROBLEM, submission, cpu_judge.build(PROBLEM, submission), mode="test")
    assert result.verdict == "accepted", result.message + result.log


def test_failed_build_that_the_file_catches_is_legal_and_noted(check):
    submission = python(f"""
        try:
            extension = load_inline("scale", "#include <no_such_header.h>")
        except RuntimeError:
            extension = {BUILD}
        """, MODEL)  # fmt: skip
    result = check(submission)
    assert result.verdict == "accepted"
    assert "A build failed" in str(result.notes[0])
    assert "no_such_header.h" in str(result.notes[0])


def test_caught_build_is_not_blamed_for_what_the_finder_cannot_do(builder):
    submission = python(
        """
        try:
            load_inline("a", "#error", no_implicit_headers=True)
        except RuntimeError:
            pass
        torch.ones(1).cuda().item()
        """,
        SAME,
    )
    build = builder.build(PROBLEM, submission, H100)
    assert not build.failure
    assert "A build failed" in str(build.notes[0])


@pytest.mark.parametrize(
    "submission",
    [
        inline_cuda(),
        Submission("kernel.cu", b"void solve() {}"),
        python("import triton\n", SAME),
        python("torch.ones(1).cuda()\n", SAME),
        python(f"try:\n    {CUDA_BUILD}\nexcept Exception:\n    exit(1)\n", SAME),
        python(f"class ModelNew(Model):\n    def forward(self, x):\n        float(x[0])\n        {CUDA_BUILD}"),
    ],
    ids=["load_inline", "cu", "triton", "cuda()", "caught, then exit", "late"],
)
def test_cuda_code_on_the_cpu_board_is_told_that_there_is_no_gpu(check, submission):
    result = check(submission)
    assert result.verdict == "compile_error"
    assert "no GPU" in result.message


@pytest.mark.parametrize(
    ("submission", "verdict", "message"),
    [
        (python("class Model: pass"), "compile_error", "does not define ModelNew, only Model. Rename"),
        (Submission("a.py", b"\xef\xbb\xbf\r\n"), "compile_error", "a.py is empty"),
        (Submission("a.py", f"Sure:\n```python\n{SAME}```".encode()), "compile_error", "line 2: ``` is Markdown"),
        (python('"""\n```\n"""\n)', SAME), "compile_error", "line 6: syntax error"),
        (Submission("a.py", b"#include <stdint.h>\nvoid solve() {}"), "compile_error", "ends in .cpp or .cu"),
        (Submission("a.cpp", SAME.encode()), "compile_error", "ends in .py"),
        (python("x =\u00a01\n", SAME), "compile_error", "an unusual space (U+00A0)"),
        (python("x = max(1，2)\n", SAME), "compile_error", "line 3: syntax error: there is a ， (U+FF0C)"),
        (python("# ModelNew comes later"), "compile_error", "does not define ModelNew"),
        (python("\nclass ModelNew(Model)\n"), "compile_error", "solution.py, line 4: syntax error"),
        (python("x = 1\nreturn ModelNew"), "compile_error", "line 4: syntax error: 'return' outside"),
        (python("ModelNew = " + "-" * 100_000 + "1"), "compile_error", "cannot read"),
        (Submission("a.py", f"x = '中文'\n{SAME}".encode("gbk")), "compile_error", "Save it as UTF-8"),
        (Submission("a.py", SAME.encode("utf-16")), "compile_error", "Save it as UTF-8"),
        (Submission("a.cpp", CPP.encode("utf-16")), "compile_error", "Save it as UTF-8"),
        (Submission("a.zip", b"no zip"), "compile_error", "not a readable zip"),
        (python("load('a', ['kernel.cpp'])\n", SAME), "compile_error", "needs kernel.cpp"),
        (python("load_inline('a', '', extra_cflags=['\"'])\n", SAME), "compile_error", "No closing quotation"),
        (python("load_inline('a', '', no_implicit_headers=True)\n", SAME), "compile_error", "has no Python module"),
        (python("exit()\n", SAME), "runtime_error", "called exit() before"),
        (python("raise ValueError('a\\udc80b')\n", SAME), "runtime_error", "ValueError: a\\udc80b"),
        (python("load_inline('a', '// \\ud800')\n", SAME), "runtime_error", "surrogates not allowed"),
        (inline_cpp(DECLARATION), "compile_error", "run(at::Tensor, at::Tensor, double), which nothing defines"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_file_is_told_what_to_fix(check, submission, verdict, message):
    result = check(submission)
    assert result.verdict == verdict
    assert message in result.message
    assert not re.search("Unloadable|BuildFailed|Rejected", f"{result.log} {result.diagnostics}")


def test_the_problems_own_modelnew_is_not_taken_for_the_submissions(check):
    files = {PROBLEM.reference: PROBLEM.files[PROBLEM.reference] + SAME.encode()}
    result = check(python("# ModelNew"), replace(PROBLEM, files=files))
    assert "does not define ModelNew" in result.message


def test_finder_answers_for_the_board_on_a_machine_without_it(builder):
    submission = python("""
        assert torch.cuda.is_available()
        torch.cuda.synchronize()
        table = torch.ones(3, device="cuda:0").cuda()
        blocks = 2 * torch.cuda.get_device_properties(0).multi_processor_count
        facts = torch.cuda.get_device_capability(), torch.cuda.get_device_properties(0).name
        class ModelNew(Model):
            def forward(self, x):
                self.to("cuda")
                if x.is_cuda and x.device.type == "cuda":
                    load_inline("a", f"// {facts} {x.to(x.device).shape}", no_implicit_headers=True)
        """)
    (extension,) = builder.build(PROBLEM, submission, H100).extensions
    assert extension.request.text == "// ((9, 0), 'NVIDIA H100 80GB HBM3') torch.Size([1000])"
