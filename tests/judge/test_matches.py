"""Hidden cases, modes, late builds and cancelling, through the real judge."""

import json
import threading
from dataclasses import replace

import psutil
import pytest

from kerneljudge.judge import Cancelled, DeviceKind, Problem, Result, Submission, Verdict
from kerneljudge.judge.problem.model import Case

REFERENCE = b"""
import torch
length = 100
class Model(torch.nn.Module):
    def forward(self, x): return x * 2
def get_inputs(): return [torch.randn(length)]
def get_init_inputs(): return []
"""
SECRET_LENGTH = 98_317
# The hidden case is listed first: the judge must still run it last.
CASES = (Case(name="secret", hidden=True, timed=False, sizes={"length": SECRET_LENGTH}), Case(name="open"))
PROBLEM = Problem(
    slug="double",
    title="Double",
    files={"double.py": REFERENCE},
    reference="double.py",
    cases=dict.fromkeys(DeviceKind, CASES),
)


def submission(*lines):
    body = "".join(f"        {line}\n" for line in lines)
    return Submission("s.py", f"import torch\nclass ModelNew(Model):\n    def forward(self, x):\n{body}".encode())


def without_figures(result):
    """Times and errors are long decimals, in which any digits turn up."""
    return json.dumps(json.loads(json.dumps(result.to_dict()), parse_float=lambda _: 0))


@pytest.mark.parametrize(
    ("in_hidden_case", "verdict"),
    [
        ("print(len(x))", Verdict.ACCEPTED),
        ("raise ValueError(len(x))", Verdict.RUNTIME_ERROR),
        ("return x[1:]", Verdict.WRONG_ANSWER),
        ("return x", Verdict.WRONG_ANSWER),
    ],
)
def test_a_hidden_case_shows_only_to_organizers(judge, in_hidden_case, verdict):
    result = judge.judge(PROBLEM, submission(f"if len(x) > 100: {in_hidden_case}", "print('seen')", "return x * 2"))

    assert result.verdict is verdict
    assert "seen" in result.log
    assert str(SECRET_LENGTH) in without_figures(result)
    shown = without_figures(result.for_contestant())
    assert str(SECRET_LENGTH) not in shown
    assert f"{SECRET_LENGTH:,}" not in shown


def test_a_build_in_a_hidden_case_is_refused_since_it_could_spell_the_case_out(judge):
    build = "torch.utils.cpp_extension.load_inline('x', f'#error {len(x)}')"
    source = submission("import torch.utils.cpp_extension", f"if len(x) > 100: {build}", "return x * 2")

    result = judge.judge(PROBLEM, source)

    assert result.verdict is Verdict.RULE_VIOLATION
    assert str(SECRET_LENGTH) not in without_figures(result.for_contestant())


@pytest.mark.parametrize(
    ("mode", "cases", "timed"),
    [("test", ["open"], False), ("benchmark", ["open"], True), ("ranked", ["open", "secret"], True)],
)
def test_each_mode_runs_its_cases(judge, mode, cases, timed):
    result = judge.judge(PROBLEM, submission("return x + x"), mode=mode)

    assert result.verdict is Verdict.ACCEPTED
    assert [case.name for case in result.cases] == cases
    assert (result.speedup is not None) == timed
    assert (result.max_abs_error, round(result.accuracy, 2)) == (0, 7.22)
    assert (result.problem, result.problem_version) == ("double", PROBLEM.version)
    assert Result.from_dict(result.to_dict()) == result


@pytest.mark.parametrize(("off_by", "error"), [("0.5", pytest.approx(0.5, abs=1e-5)), ("torch.nan", None)])
def test_a_wrong_answer_gives_its_error_unless_that_is_no_number(judge, off_by, error):
    result = judge.judge(PROBLEM, submission("y = x * 2", f"y[7] += {off_by}", "return y"), mode="test")

    assert (result.verdict, result.max_abs_error) == (Verdict.WRONG_ANSWER, error)
    assert result.cases[0].mismatch.index == (7,)


def test_a_right_answer_under_the_minimum_speedup_has_no_score(judge):
    result = judge.judge(replace(PROBLEM, minimum_speedup=1000.0), submission("return x + x"))

    assert (result.verdict, result.speedup) == (Verdict.RULE_VIOLATION, None)
    assert "1000" in result.message


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        (b"x * 2", b"x * 0", "zeros would pass"),
        (b"x * 2", b"x.clamp(-99, 99)", "an input unchanged"),
        (b"torch.randn(length)", b"torch.arange(100.0)", "hardly changes"),
        (b"x * 2", b"x.sqrt()", "NaN"),
    ],
)
def test_a_weak_problem_is_judged_with_a_warning(judge, old, new, warning):
    weak = replace(PROBLEM, files={"double.py": REFERENCE.replace(old, new)})

    result = judge.judge(weak, submission("return super().forward(x)"), mode="test")

    assert result.verdict is Verdict.ACCEPTED
    assert any(warning in note.text for note in result.notes)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"x * 2", b"torch.nested.as_nested_tensor([x[:3], x[3:]])", "returned a nested tensor"),
        (b"x * 2", b"x, 'done'", "returned a str"),
        (b"torch.randn(length)", b"torch.quantize_per_tensor(torch.randn(9), 1, 0, torch.qint8)", "quantized tensor"),
        (b"Model(torch.nn.Module)", b"Model(torch.nn.LazyBatchNorm1d)", "a lazy module"),
    ],
)
def test_a_problem_with_values_that_cannot_be_judged_is_told_why(judge, old, new, cause):
    result = judge.judge(replace(PROBLEM, files={"double.py": REFERENCE.replace(old, new)}), submission("return x"))

    assert (result.verdict, cause in result.message) == (Verdict.PROBLEM_ERROR, True), result.message


def test_stalling_in_the_first_calls_buys_no_fewer_samples(judge):
    stalls = "self.calls = getattr(self, 'calls', 0) + 1; __import__('time').sleep(1.2 * (self.calls in (1, 2)))"

    result = judge.judge(PROBLEM, submission(stalls, "return x * 2"), time_limit=8)

    assert len(result.cases[0].samples_us) >= 31, result.message


def test_a_cancelled_job_leaves_nothing_and_the_next_one_runs(judge):
    judge.judge(PROBLEM, submission("return x + x"), mode="test")
    judge.rest()
    before = {child.pid for child in psutil.Process().children(recursive=True)}

    def cancel_once_running(text):
        if "Running" in text.text:
            threading.Thread(target=judge.cancel).start()

    with pytest.raises(Cancelled):
        judge.judge(PROBLEM, submission("while True: pass"), progress=cancel_once_running)

    left = [child for child in psutil.Process().children(recursive=True) if child.pid not in before]
    assert psutil.wait_procs(left, timeout=10)[1] == []
    assert judge.judge(PROBLEM, submission("return x + x"), mode="test").verdict is Verdict.ACCEPTED


def test_the_clock_passes_its_self_test(judge):
    self_test = judge.self_test()

    print(*self_test.findings, self_test.control_us, sep="\n")
    assert self_test.passed
    assert self_test.control_us > 0
