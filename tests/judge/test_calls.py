"""What a call is: its arguments as they were made, and all that belongs to its answer."""

import textwrap

import pytest

from kerneljudge.judge import Submission, Verdict
from kerneljudge.judge.problem.findings import Reason
from kerneljudge.judge.problem.loading import problem_from_files
from kerneljudge.judge.result import Flag
from kerneljudge.judge.validation import check_problem

pytestmark = pytest.mark.shares_gpu
ACCEPTED, WRONG = Verdict.ACCEPTED, Verdict.WRONG_ANSWER
SQUARE = "torch.randn(32, 32)"


def method(parameters, body):
    return f"    def forward(self, {parameters}):\n{textwrap.indent(body, ' ' * 8)}\n"


class Task:
    def __init__(self, parameters, body, inputs, *, init="pass", manifest="", more="", files=None):
        self.parameters = parameters
        source = (
            "import torch\nfrom torch import nn\nF = nn.functional\nclass Model(nn.Module):\n"
            f"    def __init__(self):\n        super().__init__()\n        {init}\n{method(parameters, body)}"
            f"def get_inputs():\n{textwrap.indent(inputs if 'return' in inputs else f'return [{inputs}]', ' ' * 4)}\n"
            f"def get_init_inputs(): return []\n{more}"
        )
        given = {"reference.py": source.encode(), "problem.toml": manifest.encode(), **(files or {})}
        self.problem = problem_from_files("calls", given)

    def judged(self, judge, body, *, mode="test", before="", base="Model", init=""):
        constructor = f"    def __init__(self):\n        super().__init__()\n        {init}\n" if init else ""
        source = f"import torch\n{before}\nclass ModelNew({base}):\n{constructor}{method(self.parameters, body)}"
        return judge.judge(self.problem, Submission("s.py", source.encode()), mode=mode)


def expect(result, verdict, phrase=""):
    assert (result.verdict, phrase in result.message) == (verdict, True), f"{result.message}\n{result.log}"


def notes_of(result):
    return " ".join(note.text for note in result.notes)


@pytest.mark.parametrize(
    "write",
    [
        "state.data.add_(x)",
        "F.batch_norm(x, state[0], state[1].abs(), training=True)",
        "state[3, 4] = x[0, 0]",
        "state.copy_(state.flip(0))",
    ],
)
def test_a_write_to_an_argument_is_part_of_the_answer(judge, write):
    task = Task("x, state", f"{write}\nreturn x * 2", f"{SQUARE}, {SQUARE}")

    expect(task.judged(judge, f"{write}\nreturn x.mul_(2)"), ACCEPTED)
    expect(task.judged(judge, "return x * 2"), WRONG, "writes to the argument state in place")


def test_a_write_that_only_later_draws_make_is_found(judge):
    inputs = f"drawn.append(0)\nreturn [{SQUARE}, torch.zeros(4), torch.tensor(len(drawn) > 12)]"
    task = Task("x, count, late", "count += late\nreturn x * 2", inputs, more="drawn = []")

    expect(task.judged(judge, "return x * 2"), WRONG, "the argument count")
    expect(task.judged(judge, "count += late\nreturn x * 2"), ACCEPTED)


def test_scratch_is_no_part_of_the_answer(judge):
    body, inputs = "torch.exp(x, out=spare['a'])\nreturn spare['a'].sum(1)", f"{SQUARE}, {{'a': torch.empty(32, 32)}}"

    expect(Task("x, spare", body, inputs).judged(judge, "return x.exp().sum(1)"), WRONG, "spare['a']")
    scratch = Task("x, spare", body, inputs, manifest='scratch = ["spare"]')
    expect(scratch.judged(judge, "return x.exp().sum(1)"), ACCEPTED)
    misspelled = Task("x, spare", body, inputs, manifest='scratch = ["sparse"]')
    expect(misspelled.judged(judge, "return x"), Verdict.PROBLEM_ERROR, "scratch names sparse")


def test_an_empty_buffer_holds_nothing_of_the_referees_and_may_be_filled_in_part(judge):
    task = Task("x, out", "out[:16] = x[:16].relu()", f"{SQUARE}, torch.empty(32, 32)")

    result = task.judged(judge, "assert out.isnan().all()\nout[:16] = x[:16].relu()")

    expect(result, ACCEPTED)
    assert Flag.WEAK_PROBLEM not in result.flags
    expect(task.judged(judge, "out[:16] = x[:16].where(x[:16] > 0, out[:16])"), WRONG, "never written")


def test_views_arrive_as_they_were_made(judge):
    inputs = """
whole = torch.randn(32, 96)
row, marked = torch.randn(33)[1:].expand(32, 32), torch.randn(32, 32, requires_grad=True)
return [whole[:, :32], whole[:, 32:64], whole.view(torch.int32)[:, 64:], row, marked]"""
    body = "q.mul_(row)\nreturn k + bits % 2 + marked"
    assertions = """
assert (q.stride(), k.storage_offset()) == ((96, 1), 32)
assert (k.data_ptr() - q.data_ptr(), bits.data_ptr() - q.data_ptr()) == (128, 256)
assert (row.stride(), row.data_ptr() % 16, marked.requires_grad, q.requires_grad) == ((0, 1), 4, True, False)
"""
    task = Task("q, k, bits, row, marked", body, inputs)

    expect(task.judged(judge, assertions + "y = k + bits % 2 + marked\nq.mul_(row)\nk.zero_()\nreturn y"), ACCEPTED)
    expect(task.judged(judge, "return k + bits % 2 + marked"), WRONG, "the argument q")


SOLVE = """#include <stdint.h>
void solve(const float* x, float* cache, int64_t n) { for (int64_t i = 0; i < n; i++) cache[i] += x[i]; }"""
GENERIC_SOLVE = """#include <kerneljudge.h>
void solve(const Array* inputs, const Array*, const Array*) {
  for (int64_t i = 0; i < inputs[0].size; i++) ((float*)inputs[1].data)[i] += ((float*)inputs[0].data)[i];
}"""


@pytest.mark.parametrize(
    ("manifest", "source"),
    [('entry = ["const float* x", "inout float* cache", "int64_t n = x.numel()"]', SOLVE), ("", GENERIC_SOLVE)],
    ids=["declared", "generic"],
)
def test_solve_gets_contiguous_tensors_and_its_writes_reach_the_strided_ones(judge_on, manifest, source):
    task = Task("x, cache", "cache += x", f"{SQUARE}.T, torch.randn(32, 64)[:, ::2]", manifest=manifest)

    expect(judge_on("cpu").judge(task.problem, Submission("s.cpp", source.encode()), mode="test"), ACCEPTED)


@pytest.mark.parametrize("failure", ["raise ValueError('again')", "os._exit(0)", "time.sleep(100)"])
def test_the_back_to_back_calls_decide_no_verdict(judge_on, failure):
    task = Task("x", "return x * 2", SQUARE, manifest='[[cases]]\nname = "one"\n[[cases]]\nname = "two"')
    body = f"if x[0, 0] == 7: {failure}\ny = x * 2\nx[0, 0] = 7\nreturn y"

    result = task.judged(judge_on("cpu"), body, mode="benchmark", before="import os, time")

    expect(result, ACCEPTED)
    assert [(case.wall_time_us, case.speedup > 0) for case in result.cases] == [(None, True)] * 2


@pytest.mark.parametrize(
    ("body", "inputs"),
    [
        ("return x / (x.square().mean(1, True) + torch.finfo(x.dtype).eps).sqrt()", "torch.randn(64, 64) * 1e-3"),
        ("return (x * (torch.rand(x.shape, generator=seeded()) < 0.9).to(x.device)).softmax(1)", SQUARE),
        ("return x * (-1 if x.dtype is torch.float64 else 1) ** torch.arange(32, device=x.device)", SQUARE),
    ],
    ids=["a default epsilon", "a seeded mask", "signs"],
)
def test_where_float64_computes_something_else_the_reference_decides_at_the_usual_tolerance(judge, body, inputs):
    task = Task("x", body, inputs, more="def seeded(): return torch.Generator().manual_seed(1)")

    result = task.judged(judge, "return super().forward(x)")

    expect(result, ACCEPTED)
    assert (result.cases[0].tolerance, result.cases[0].truth) == (1e-4, "the reference as it is")
    assert "computes something else" in notes_of(result)
    expect(task.judged(judge, "return super().forward(x) * 1.001"), WRONG)


@pytest.mark.parametrize(
    ("body", "inputs"),
    [
        ("return (x + 1000) - 1000", SQUARE),
        ("return x * (torch.arange(32.0, device=x.device)[:, None] * 999.1 * 1.37).sin()", SQUARE),
        ("return x.new_zeros(4).index_add_(0, at, x)", "torch.rand(1 << 19) / 1e3 + 0.3, torch.randint(4, (1 << 19,))"),
    ],
    ids=["cancellation", "angles that no input moves", "a long sum that loses its terms"],
)
def test_the_references_own_rounding_widens_the_tolerance_and_the_result_says_so(judge, body, inputs):
    task = Task("x, at=None", body, inputs)
    exact = "torch.set_default_dtype(torch.float64)\nreturn super().forward(x.double(), at).float()"

    result = task.judged(judge, exact)

    expect(result, ACCEPTED)
    assert result.cases[0].tolerance > 2e-4
    assert "own rounding error is large" in notes_of(result)


TOP = "def check_output(inputs, output, expected): return checks.top_k(inputs[0], output['at'], output['values'])"


def test_a_checker_gets_the_inputs_from_before_the_call_and_the_form_that_forward_returns(judge):
    body = "values, at = x.topk(4)\nx.zero_()\nreturn {'values': values, 'at': at}"
    task = Task("x", body, "torch.randn(64, 64).round()", more=f"from kerneljudge.judge import checks\n{TOP}")
    other_ties = "values, at = x.flip(1).topk(4)\nx.zero_()\nreturn {'at': 63 - at, 'values': values}"

    expect(task.judged(judge, other_ties), ACCEPTED)
    expect(task.judged(judge, other_ties.replace("63 - at", "at")), WRONG, "not the scores at the indices")
    expect(task.judged(judge, other_ties.replace("x.zero_()", "pass")), WRONG, "the argument x")


@pytest.mark.parametrize(
    ("check", "answer", "verdict", "phrase"),
    [
        ("return 'Too far.' if (output - expected).abs().max() > 9 else None", "x * torch.nan", WRONG, "holds NaN"),
        ("inputs[0].cpu()[output.abs().long().cpu()]", "x + 1000", WRONG, "could not read the output: IndexError"),
        ("return True", "x", Verdict.PROBLEM_ERROR, "must return None or a sentence"),
        ("return 'Never.'", "x", Verdict.PROBLEM_ERROR, "does not accept the reference's own output"),
        ("return misspelled", "x", Verdict.PROBLEM_ERROR, "NameError"),
    ],
)
def test_a_careless_checker_neither_passes_garbage_nor_takes_the_blame_for_it(judge, check, answer, verdict, phrase):
    task = Task("x", "return x.tanh()", SQUARE, more=f"def check_output(inputs, output, expected): {check}")

    expect(task.judged(judge, f"return {answer}"), verdict, phrase)


def test_with_a_checker_the_reference_may_be_random(judge):
    check = "def check_output(inputs, output, expected): return checks.sampled_from(inputs[0].softmax(1), output)"
    body = "return x.softmax(1).multinomial(1)"
    task = Task("x", body, "torch.randn(8192, 16)", more=f"from kerneljudge.judge import checks\n{check}")

    result = task.judged(judge, "return (x - torch.empty_like(x).exponential_().log()).argmax(1, True)")

    expect(result, ACCEPTED)
    assert (result.accuracy, result.flags) == (None, (Flag.NO_OWN_KERNEL,))
    expect(task.judged(judge, "return x.argmax(1, True)"), WRONG, "do not follow the probabilities")


def test_the_problem_check_warns_of_ties_and_refuses_a_checker_that_takes_anything(judge):
    ties = Task("x", "return x.topk(4).indices", "torch.randn(64, 64).round()")
    lax = Task("x", "return x.tanh()", SQUARE, more="def check_output(inputs, output, expected): return None")
    distinct = Task("x", "return x.topk(4).indices", "torch.rand(64, 64).argsort(1)")

    assert Reason.TIES in [each.reason for each in check_problem(judge, ties.problem).warnings]
    assert Reason.TIES not in [each.reason for each in check_problem(judge, distinct.problem).warnings]
    assert [each.reason for each in check_problem(judge, lax.problem).refusals] == [Reason.ZEROS_PASS]
    assert "ties" not in ties.judged(judge, "return x.topk(4, largest=False).indices").message
    mostly = Task("x", "return x.argmax(1)", "torch.cat([torch.zeros(62, 64), torch.rand(2, 64)])")
    assert "ties" not in mostly.judged(judge, "return x.argmax(1) + 1").message


CASES = """
matching = 0.99
[[cases]]
name = "loose"
tolerance = 0.01
[[cases]]
name = "absolute"
allclose = { rtol = 0, atol = 0.05 }
[[cases]]
name = "usual"
matching = 1
"""


@pytest.mark.parametrize(
    ("body", "failing"),
    [
        ("return x.tanh() * 1.005", "usual"),
        ("return x.tanh() * 1.02", "loose"),
        ("y = x.tanh()\ny[0, :10] = 5\nreturn y", "usual"),
        ("y = x.tanh()\ny[0, :11] = 5\nreturn y", "loose"),
        ("y = x.tanh()\ny[0, 0] = torch.nan\nreturn y", "loose"),
    ],
)
def test_each_case_has_its_own_tolerance_and_share(judge, body, failing):
    expect(Task("x", "return x.tanh()", SQUARE, manifest=CASES).judged(judge, body), WRONG, f"in the case {failing}.")


SEARCH = """
def holds_data():
    import pathlib
    return list(pathlib.Path(__file__).parents[1].rglob("scale.txt"))
"""


def test_only_the_reference_can_read_the_data_files(judge):
    inputs = f"return [{SQUARE}, torch.tensor(float((Path(__file__).parent / 'data/scale.txt').read_text()))]"
    options = {"more": "from pathlib import Path", "files": {"data/scale.txt": b"2.5"}}
    task = Task("x, scale", "return x * scale", inputs, **options)

    result = task.judged(judge, "assert not holds_data()\nreturn x * 2.5", mode="profile", before=SEARCH)

    expect(result, ACCEPTED)
    assert result.profile.kernels


LINEAR = """
class Linear(torch.autograd.Function):
    @staticmethod
    def forward(context, x, weight):
        context.save_for_backward(x, weight)
        return x @ weight.T
    @staticmethod
    def backward(context, upstream):
        x, weight = context.saved_tensors
        return {}
"""
BACKWARD = Task(
    "x, at",
    "return self.layer(x), at + 1",
    f"{SQUARE}, torch.randint(9, (4,))",
    init="self.layer = nn.Linear(32, 8, bias=False)",
    manifest="backward = true",
)


@pytest.mark.parametrize(
    ("gradients", "verdict", "phrase"),
    [
        ("upstream @ weight, upstream.T @ x", ACCEPTED, ""),
        ("torch.ones_like(upstream) @ weight, upstream.T @ x", WRONG, "the gradient of x"),
        ("upstream @ weight, None", WRONG, "the gradient of layer.weight"),
    ],
)
def test_backward_checks_the_gradients_of_inputs_and_parameters(judge, gradients, verdict, phrase):
    renamed = "self.mine = nn.Linear(32, 8, bias=False)"
    body = "return Linear.apply(x, self.mine.weight), at + 1"

    result = BACKWARD.judged(judge, body, before=LINEAR.format(gradients), base="nn.Module", init=renamed)

    expect(result, verdict, phrase)


def test_a_backward_pass_needs_autograd_and_can_be_timed_and_profiled(judge_on):
    expect(BACKWARD.judged(judge_on("cpu"), "return self.layer(x).detach(), at + 1"), WRONG, "torch.autograd.Function")
    result = BACKWARD.judged(judge_on("cpu"), "return super().forward(x, at)", mode="profile")
    assert result.speedup and result.profile.kernels, result.message


def batch_norm(manifest):
    return Task(
        "x", "return self.norm(x)", f"{SQUARE} * 2 + 1", init="self.norm = nn.BatchNorm1d(32)", manifest=manifest
    )


OF_THE_BATCH = "return F.batch_norm(x, None, None, self.norm.weight, self.norm.bias, True)"
RUNNING = "return F.batch_norm(x, self.norm.running_mean, self.norm.running_var, self.norm.weight, self.norm.bias)"
REBINDS = """
self.norm.running_mean = 0.9 * self.norm.running_mean + 0.1 * x.mean(0)
self.norm.running_var = 0.9 * self.norm.running_var + 0.1 * x.var(0)
"""


@pytest.mark.parametrize(
    ("manifest", "body", "verdict", "phrase"),
    [
        ("training = true", "return self.norm(x)", ACCEPTED, ""),
        ("training = true\nbackward = true", "return self.norm(x)", ACCEPTED, ""),
        ("training = true", REBINDS + OF_THE_BATCH, ACCEPTED, ""),
        ("training = true", OF_THE_BATCH, WRONG, "the running statistic norm.running_mean"),
        ('training = true\nscratch = ["running_mean", "running_var"]', OF_THE_BATCH, ACCEPTED, ""),
        ("training = true", RUNNING, WRONG, "would be right in eval mode"),
        ("", OF_THE_BATCH, WRONG, "would be right in training mode"),
    ],
)
def test_training_mode_checks_the_running_statistics(judge, manifest, body, verdict, phrase):
    expect(batch_norm(manifest).judged(judge, body), verdict, phrase)


@pytest.mark.parametrize(
    ("body", "inputs", "reason"),
    [
        ("return x.mean()", "(torch.rand(1 << 20) * (torch.rand(()) + 0.5)).half()", Reason.PART_OF_INPUT_PASSES),
        ("return x.amax()", "torch.randn(1 << 17)", None),
        ("return x @ x.T", "torch.rand(32, 1 << 14) + torch.rand(32, 1)", Reason.LOWER_PRECISION_PASSES),
        ("return x.tanh() / 1e6 + 3", SQUARE, Reason.CONSTANT_PASSES),
        ("x[0] = x[0] + 1e-6", SQUARE, Reason.INPUT_PASSES),
        (
            "return torch.tanh(x, out=out)",
            f"torch.manual_seed(0)\nreturn [{SQUARE}, torch.empty(32, 32)]",
            Reason.INPUTS_NEVER_CHANGE,
        ),
    ],
)
def test_a_verdict_is_flagged_exactly_if_the_problem_check_refuses(judge, body, inputs, reason):
    task = Task("x, out=None", body, inputs)

    report, result = check_problem(judge, task.problem), task.judged(judge, body)

    assert [each.reason for each in report.refusals] == [reason] * bool(reason)
    assert (Flag.WEAK_PROBLEM in result.flags, "weak" in notes_of(result)) == (bool(reason),) * 2


@pytest.mark.parametrize(
    ("answer", "phrase"),
    [
        ("x @ self.layer.weight.T", "missing bias"),
        ("self.layer(x).bfloat16().float()", "lower precision"),
    ],
)
def test_only_errors_like_those_of_rounding_are_put_down_to_precision(judge, answer, phrase):
    task = Task("x", "return self.layer(x)", "torch.randn(64, 2048)", init="self.layer = nn.Linear(2048, 64)")

    result = task.judged(judge, f"return {answer}")

    expect(result, WRONG, phrase)
    assert ("lower precision" in result.message) == (phrase == "lower precision")
