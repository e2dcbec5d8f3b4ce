import json
from pathlib import Path

import pytest

from kerneljudge.judge import Cancelled, Verdict
from kerneljudge.judge.problem import load_problem, problem_from_files
from kerneljudge.judge.validation import ProblemReport, Reason, check_problem
from tests.problems.sources import reference, solution

UNSOUND_FILES = Path(__file__).parents[1] / "cases" / "unsound"
POSITIVE_PAIR = "torch.rand(n, 4096), torch.rand(4096, n)"

UNSOUND = {
    "fails on import": (reference(extra="import no_such_module"), Reason.REFERENCE_FAILS),
    "fails in forward": (reference("x.view(5)"), Reason.REFERENCE_FAILS),
    "returns nothing": (reference("None"), Reason.REFERENCE_FAILS),
    "exits": (reference("__import__('os')._exit(0)"), Reason.REFERENCE_FAILS),
    "crashes": (reference("__import__('ctypes').string_at(0)"), Reason.REFERENCE_FAILS),
    "dropout": (reference("nn.functional.dropout(x, 0.1)"), Reason.RANDOM),
    "faint noise": (reference("x.tanh() + 1e-3 * torch.randn_like(x)"), Reason.RANDOM),
    "state": (reference("x * self.calls.add_(0.01)", init="self.calls = torch.ones(1)"), Reason.RANDOM),
    "NaN": (reference("x.log()"), Reason.NAN),
    "no inputs": (reference("torch.arange(n)", "1"), Reason.INPUTS_NEVER_CHANGE),
    "fixed inputs": (reference(inputs="torch.linspace(-2, 2, n)"), Reason.INPUTS_NEVER_CHANGE),
    "fixed seed": (reference(inputs="torch.randn(n, generator=torch.manual_seed(0))"), Reason.INPUTS_NEVER_CHANGE),
    "zeros": (reference("(x - 100).relu()"), Reason.ZEROS_PASS),
    "empty": (reference("x[:0]"), Reason.ZEROS_PASS),
    "constant": (reference("x.softmax(1).sum(1)"), Reason.CONSTANT_PASSES),
    "constant integer": (reference("(x.abs() >= 0).sum(1)"), Reason.CONSTANT_PASSES),
    "second input": (reference("x.maximum(y)", "torch.rand(n), torch.rand(n) + 1"), Reason.INPUT_PASSES),
    "flattened input": (reference("x.abs().flatten()", "torch.rand(n, n)"), Reason.INPUT_PASSES),
    "a shortcut for each output": (reference("x.clone(), x * 0"), Reason.ZEROS_PASS),
    "last answer": (reference("torch.arange(n) + 1e-6 * x"), Reason.LAST_ANSWER_PASSES),
    "tf32 averages out": (reference("x @ y", POSITIVE_PAIR), Reason.LOWER_PRECISION_PASSES),
    "fp16 holds it all": (reference("x * 2", "torch.randint(99, (n, n)).float()"), Reason.LOWER_PRECISION_PASSES),
    "wrong exact truth": (reference("x > 0", extra="def truth(model, x): return x > 1"), Reason.REFERENCE_FAILS),
    "wrong truth": (reference(extra="def truth(model, x): return x.cos()"), Reason.REFERENCE_FAILS),
}
SOUND = {
    "product": reference("x @ y", POSITIVE_PAIR.replace("rand", "randn")),
    "one number": reference("x.sum()"),
    "argmax": reference("x.argmax(1)"),
    "in place": reference("x.relu_()"),
    "one trivial output of two": reference("x, x.tanh()"),
    "one fixed input of two": reference("x * y", "torch.randn(n), torch.arange(n)"),
    "minus infinity": reference("x.masked_fill(x < 0, -torch.inf)"),
    "tiny values": reference("x * 1e-20"),
    "numpy inputs": reference(inputs="torch.from_numpy(__import__('numpy').random.randn(n))"),
    "rounding breaks it": reference(
        "torch.linalg.cholesky(x)", "torch.ones(2, 2).double() + (1e-9 * torch.rand(2) + 1e-9).diag()"
    ),
    "bfloat16": reference("x.bfloat16().tanh()"),
    "fp8": reference("x.to(torch.float8_e4m3fn)"),
    "complex": reference("torch.fft.fft(x)"),
    "plain numbers": reference("x * y", "torch.randn(n), torch.tensor(2.5)"),
    "shape depends on data": reference("x[x > 0].tanh()"),
    "recurrent": reference("self.lstm(x)", init="self.lstm = nn.LSTM(n, n)"),
    "attention": reference("nn.functional.scaled_dot_product_attention(x, y, y)", "*torch.randn(2, 1, 2, n, 32)"),
    "sparse": reference("x.relu().to_sparse() @ x"),
    "dropout in eval": reference("self.drop(x).tanh()", init="self.drop = nn.Dropout()"),
}


@pytest.fixture
def check(cpu_judge):
    def run(source, manifest="", solutions=None, **options):
        files = {"reference.py": source, "problem.toml": manifest.encode()}
        files |= {f"solutions/{name}": content for name, content in (solutions or {}).items()}
        return check_problem(cpu_judge, problem_from_files("trial", files), **options)

    return run


def reasons(findings):
    return [finding.reason for finding in findings]


@pytest.mark.parametrize("name", UNSOUND)
def test_an_unsound_problem_is_refused_with_its_reason(check, name):
    source, reason = UNSOUND[name]
    report = check(source)
    assert (report.sound, reasons(report.refusals)) == (False, [reason])


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_problem_passes(check, name):
    assert check(SOUND[name]).refusals == ()


@pytest.mark.parametrize(
    ("name", "reason"), [("always_zero.py", Reason.ZEROS_PASS), ("relu_of_positive.py", Reason.INPUT_PASSES)]
)
def test_the_unsound_files_are_refused(cpu_judge, name, reason):
    assert reasons(check_problem(cpu_judge, load_problem(UNSOUND_FILES / name)).refusals) == [reason]


def test_the_problems_own_rule_decides_what_passes(check):
    loose = "allclose = { rtol = 1e-2, atol = 1e-2 }\n"
    assert reasons(check(reference(), loose).refusals) == [Reason.LOWER_PRECISION_PASSES]
    assert check(reference(), loose + 'precision = "fp16"').sound


def test_a_case_that_is_only_checked_may_be_trivial_but_not_broken(check):
    cases = 'cases = [{name = "main"}, {name = "one", timed = %s, sizes = {n = 1}}]'
    assert check(reference("x.softmax(1)"), cases % "false").sound
    assert [each.case for each in check(reference("x.softmax(1)"), cases % "true").refusals] == ["one"]
    assert reasons(check(reference("x.var(1)"), cases % "false").refusals) == [Reason.NAN]


def test_a_problem_for_another_device_is_refused(check):
    assert reasons(check(reference(), 'cases = [{name = "a", devices = ["cuda"]}]').refusals) == [Reason.WRONG_DEVICE]


def test_data_movement_is_a_warning(check):
    moving = check(reference("x.T.flip(0).contiguous()"))
    assert (moving.sound, Reason.DATA_MOVEMENT in reasons(moving.warnings)) == (True, True)
    assert Reason.DATA_MOVEMENT not in reasons(check(reference("-x.T")).warnings)


def test_a_short_case_is_a_warning(check):
    # A busy machine can make any one call long.
    assert any(reasons(check(reference(inputs="torch.randn(64)")).warnings) == [Reason.TOO_SHORT] for _ in range(5))
    assert check(reference("__import__('time').sleep(0.002) or x.tanh()")).warnings == ()


def test_known_solutions_must_get_the_verdicts_they_are_filed_under(check):
    report = check(
        reference(),
        'cases = [{name = "main"}, {name = "odd", hidden = true, timed = false, sizes = {n = 7}}]',
        {
            "accepted/even_only.py": solution("x.tanh() * (1 - len(x) % 2)"),
            "accepted/kernel.cu": b"",
            "wrong_answer/right.py": solution("x.tanh()"),
            "wrong_answer/wrong.py": solution("x.sin()"),
        },
    )
    verdicts = [each.verdict for each in report.solutions]
    assert verdicts == [Verdict.WRONG_ANSWER, None, Verdict.ACCEPTED, Verdict.WRONG_ANSWER]
    assert reasons(report.refusals) == [Reason.WRONG_VERDICT] * 2
    assert "even_only.py is filed as accepted, and its verdict is wrong_answer" in str(report.refusals[0])
    assert "kernel.cu" in next(str(each) for each in report.warnings if each.reason is Reason.SOLUTIONS_SKIPPED)
    assert ProblemReport.from_dict(json.loads(json.dumps(report.to_dict()))) == report


def test_problem_code_runs_confined(check, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("the worker's own")
    report = check(reference(extra=f"print(open({str(secret)!r}).read())"))
    assert reasons(report.refusals) == [Reason.REFERENCE_FAILS]
    assert "the worker's own" not in report.log


def test_a_check_can_be_cancelled(check, cpu_judge):
    with pytest.raises(Cancelled):
        check(reference("__import__('time').sleep(100)"), progress=lambda _: cpu_judge.cancel())
    assert check(reference()).sound


def test_the_command_tells_unsound_from_unreadable(problem_command, tmp_path):
    unsound = problem_command("check", UNSOUND_FILES / "always_zero.py", "--device", "cpu")
    assert (unsound.exit_code, "zeros would pass" in unsound.stdout) == (1, True)
    (tmp_path / "broken.zip").write_text("no zip")
    unreadable = problem_command("check", "broken.zip", "--device", "cpu")
    assert (unreadable.exit_code, "not a readable zip" in unreadable.stderr) == (2, True)
