"""The options of a job, as `judge`, the API and Python share them."""

import json
import re
from dataclasses import replace

import msgspec
import pytest
from click.testing import CliRunner

from kerneljudge.cli.judge import command
from kerneljudge.judge import (
    Flag,
    OptionError,
    Options,
    Problem,
    ProblemError,
    Result,
    Submission,
    Verdict,
    load_problem,
    with_options,
)
from kerneljudge.judge.controller import baseline, shrinking
from kerneljudge.judge.device import DeviceKind
from kerneljudge.judge.problem.loading import problem_from_files
from kerneljudge.judge.problem.posing import shrunk

LINEAR = """\
import torch
from torch import nn
class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, 8)
    def forward(self, x, rows):
        return self.linear(x)[rows]
batch_size, heads = 1 << 40, 4
head = 16
width = heads * head
def get_inputs(): return [torch.randn(batch_size, width), torch.randint(batch_size, (32,))]
def get_init_inputs(): return [width]
"""
ITSELF = Submission("s.py", b"class ModelNew(Model): pass")


def bare(source=LINEAR):
    return problem_from_files("linear", {"reference.py": source if isinstance(source, bytes) else source.encode()})


def globals_with(source, **sizes):
    functions = b"\nclass Model: pass\ndef get_inputs(): pass\ndef get_init_inputs(): pass\n"
    problem = with_options(bare(source + functions), Options(sizes=sizes))
    assert problem.reference_source.count("\n") == (source + functions).count(b"\n")
    exec(problem.files["reference.py"], names := {})
    return names


@pytest.mark.parametrize(
    "source",
    [
        b"n = 8\nm = 2 * n",
        b"n: int = 8  # rows\nm = 2 * n",
        b"k = n = 8; m = 2 * n; assert k == 8",
        b"shape = 8, 9\nn, k = shape\nm = 2 * n",
        b"if True: n = (\n    8\n)\nelse:\n    n = 9\nn += 1\nm = 2 * n",
        "title = '尺寸'; n = 8 # 行\r\nm = 2 * n".encode(),
        "# coding: gbk\ntitle = '尺寸'; n = 8\nm = 2 * n; assert len(title) == 2".encode("gbk"),
        b"n = 8\ndef f():\n    n = 3\n    return n\nm = 2 * n; assert f() == 3",
    ],
)
def test_what_is_derived_from_a_size_follows_it(source):
    names = globals_with(source, n=5)
    assert (names["n"], names["m"]) == (5, 10)


def test_a_shape_keeps_its_type_and_a_text_stays_text():
    text = "'; 1 / 0 # 的"
    names = globals_with(b"a = (1,)\nb = [1]\nmode = 'x'", a=[2, 3], b=(4,), mode=text)
    assert (names["a"], names["b"], names["mode"]) == ((2, 3), [4], text)


@pytest.mark.parametrize(
    ("sizes", "phrase"),
    [
        ({"batchsize": 1}, "has no global batchsize. It has batch_size, "),
        ({"get_inputs": 1}, "has no global get_inputs"),
        ({"head": 1e3}, "head must be a whole number, not 1000.0"),
        ({"head": [1, 0]}, "head must be a whole number"),
    ],
)
def test_a_size_that_the_reference_cannot_take_is_refused(sizes, phrase):
    with pytest.raises(ProblemError, match=re.escape(phrase)):
        with_options(bare(), Options(sizes=sizes))


@pytest.mark.parametrize(
    ("data", "phrase"),
    [
        ({"dtype": "fp8"}, "dtype must be fp16 or bf16"),
        ({"baseline": ["compile"]}, "baseline must be eager or compile"),
        ({"harden": "no"}, "harden must be true or false"),
        ({"hardened": True}, "no option 'hardened'"),
        ({"sizes": [1]}, "at most 32 names"),
        ({"sizes": {f"n{each}": 1 for each in range(33)}}, "at most 32 names"),
        ({"sizes": {"n; import os": 1}}, "not a Python name"),
        *(({"sizes": {"n": bad}}, "must be a number") for bad in (10**400, float("nan"), None, [[1]], [1] * 17, "\n")),
    ],
)
def test_bad_options_are_refused(data, phrase):
    with pytest.raises(OptionError, match=phrase):
        Options.from_dict(data)


def test_options_survive_json_alone_in_a_problem_and_in_a_result():
    options = Options(sizes={"head": 8, "batch_size": 2}, dtype="bf16", baseline="compile", harden=True, backward=True)
    problem = with_options(bare(), options)
    result = Result.of(Verdict.ACCEPTED, options=options)

    assert {Options.from_dict(json.loads(json.dumps(options.to_dict())))} == {options}
    assert msgspec.json.decode(msgspec.json.encode(problem), type=Problem) == problem
    assert Result.from_dict(result.to_dict()) == result
    assert with_options(bare(), Options()) == bare()


def test_a_size_replaces_that_of_every_case_and_shrinking_only_caps_it():
    manifest = 'work.flops = "n * m"\ncases = [{name = "a", sizes.n = 1}, {name = "b", sizes.n = 64, cpu.n = 32}]'
    source = b"n = 8\nm = 2\nclass Model: pass\ndef get_inputs(): pass\ndef get_init_inputs(): pass"
    problem = problem_from_files("p", {"reference.py": source, "problem.toml": manifest.encode()})

    def flops(posed):
        return [case.flops for kind in (DeviceKind.CUDA, DeviceKind.CPU) for case in posed.cases[kind]]

    assert flops(with_options(problem, Options(sizes={"n": 5}))) == [10, 10, 10, 10]
    assert flops(shrunk(with_options(problem, Options(sizes={"m": 1})), {"n": 48})) == [1, 48, 1, 32]


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--size", "head"], "as NAME=VALUE"),
        (["--size", "head=1", "--size", "head=2"], "given twice"),
        (["--size", "head=1,000"], "must be a whole number"),
        (["--size", "heed=4"], "It has head, heads"),
    ],
)
def test_the_command_refuses_a_mistyped_size(tmp_path, flags, phrase):
    (tmp_path / "p.py").write_text(LINEAR)
    (tmp_path / "s.py").write_bytes(b"class ModelNew(Model): pass")
    done = CliRunner().invoke(command, [str(tmp_path / "p.py"), str(tmp_path / "s.py"), "--device", "cpu", *flags])
    assert (done.exit_code, phrase in done.output) == (2, True), done.output


@pytest.mark.shares_gpu
def test_sizes_and_type_reach_both_models_and_a_referee_serves_only_its_own(judge):
    checking = (
        "import torch\nclass ModelNew(Model):\n    def forward(self, x, rows):\n"
        "        assert (x.dtype, self.linear.weight.dtype, rows.dtype) == (torch.{0}, torch.{0}, torch.int64)\n"
        "        assert x.shape == (64, 32)\n"
        "        return torch.nn.functional.linear(x.float(), self.linear.weight.float(), self.linear.bias.float())"
        "[rows].to(x.dtype)"
    )
    options = Options(sizes={"batch_size": 64, "head": 8}, dtype="fp16")

    def judged(options, dtype):
        source = Submission("s.py", checking.format(dtype).encode())
        return judge.judge(with_options(bare(), options), source, mode="test")

    for each, dtype in ((options, "float16"), (replace(options, dtype="bf16", backward=True), "bfloat16")):
        result = judged(each, dtype)
        assert (result.verdict, result.options) == (Verdict.ACCEPTED, each), result.message
        assert result.cases[0].precision == each.dtype
    result = judged(replace(options, own_kernel=True), "float16")
    assert (result.verdict, "no kernel of its own" in result.message) == (Verdict.RULE_VIOLATION, True)


@pytest.mark.shares_gpu
def test_shrinking_halves_the_batch_and_reports_it(judge, monkeypatch):
    monkeypatch.setattr(shrinking, "_room_bytes", lambda _: 1 << 20)
    result = judge.judge(with_options(bare(), Options(shrink=True, sizes={"head": 8})), ITSELF, mode="test")

    assert result.verdict is Verdict.ACCEPTED, result.message
    # 2,048 rows of 32 floats and of 8 are held twice, which is 640 KiB.
    assert result.options.sizes == {"batch_size": 2048, "head": 8}
    assert result.cases[0].inputs[0].startswith("float32[2048, 32]")
    assert "shrunk to batch_size=2048." in result.notes[-1].text


@pytest.mark.gpu
def test_a_problem_too_large_for_the_card_says_so_and_fits_once_shrunk(judge_on):
    judge, source = judge_on("cuda"), LINEAR.replace("1 << 40", "1 << 30")
    assert Flag.TOO_LARGE in judge.judge(bare(source), ITSELF, mode="test").flags

    result = judge.judge(with_options(bare(source), Options(shrink=True)), ITSELF, mode="benchmark")
    assert result.verdict is Verdict.ACCEPTED, result.message
    assert result.options.sizes["batch_size"] * 64 * 4 > judge.device.memory_bytes / 16


def test_the_speedup_is_against_the_compiled_reference(judge, monkeypatch):
    """Inductor takes a minute on two cores, so there a backend that only waits stands in for it."""
    waits = b"backend=lambda graph, _: lambda *values: (__import__('time').sleep(0.02), graph(*values))[1])\n"
    if on_cpu := not judge.device.platform.is_gpu:
        monkeypatch.setattr(baseline, "SOURCE", re.sub(rb"options=.*\n", waits, baseline.SOURCE))
    problem, steps = with_options(bare(), Options(sizes={"batch_size": 64}, baseline="compile")), []
    first, second = (judge.judge(problem, ITSELF, mode="benchmark", progress=steps.append) for _ in range(2))

    assert first.verdict is Verdict.ACCEPTED, first.message
    assert first.reference_time_us == second.reference_time_us == pytest.approx(first.cases[0].reference_time_us)
    assert first.reference_time_us > 20_000 * on_cpu
    assert first.speedup == pytest.approx(first.reference_time_us / first.time_us)
    assert first.speedup_interval[0] < first.speedup < first.speedup_interval[1]
    assert sum("torch.compile" in step.text for step in steps) == 1


def test_a_reference_that_does_not_compile_gives_no_speedup():
    timed = Result.of(Verdict.ACCEPTED, speedup=2.0, time_us=1.0)
    failure = Result.of(Verdict.RUNTIME_ERROR)
    result = baseline.CompiledBaselines().rebase(timed, load_problem("softmax"), "ranked", lambda *_, **__: failure, id)
    assert (result.verdict, result.speedup) == (Verdict.PROBLEM_ERROR, None)
