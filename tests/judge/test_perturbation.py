"""Rounding may move an element far, at a step or where large terms cancel. Nothing else may hide behind that."""

import pytest

from kerneljudge.judge import Problem, Submission, Verdict
from kerneljudge.judge.problem.model import Precision

pytestmark = pytest.mark.shares_gpu
REFERENCE = """
import torch
class Model(torch.nn.Module):
    def forward(self, x): return {forward}
def get_inputs(): return [{inputs}]
def get_init_inputs(): return []
"""
NORMAL = "torch.randn(512, 512)"
QUANTIZED = "(x / 0.0013).round().int()"
# A few roundings away from the reference and from the truth, so that some tens of elements differ in each call.
QUANTIZED_OTHERWISE = "(x * 769.231).round().int()"
SORTED_BY_FEWER_BITS = "(x.view(torch.int32) & -2).view(torch.float32).flatten().argsort(stable=True)"


def judged(judge, forward, answer, inputs=NORMAL, precision=None):
    files = {"steps.py": REFERENCE.format(forward=forward, inputs=inputs).encode()}
    problem = Problem(slug="steps", title="Steps", files=files, reference="steps.py", precision=precision)
    source = f"import torch\nclass ModelNew(Model):\n    def forward(self, x): return {answer}\n"
    return judge.judge(problem, Submission("s.py", source.encode()), mode="test")


def test_another_rounding_is_right_and_shows_in_the_error(judge):
    result = judged(judge, QUANTIZED, QUANTIZED_OTHERWISE)

    assert (result.verdict, result.max_abs_error) == (Verdict.ACCEPTED, 1), result.message
    assert result.accuracy < 7


@pytest.mark.parametrize("sign", [1, -1])
def test_the_extreme_of_an_input_may_lie_at_a_step_too(judge, sign):
    # The last float before 1575 / 300.
    inputs = f"torch.cat([torch.rand(1 << 16) * 4.4, torch.tensor([5.2499995])]) * {sign}"
    result = judged(judge, "(x * 300).trunc().int()", "(x * 300.0002).trunc().int()", inputs)

    assert result.verdict is Verdict.ACCEPTED, result.message


@pytest.mark.parametrize(("off_by", "verdict"), [(0.1, Verdict.ACCEPTED), (50, Verdict.WRONG_ANSWER)])
def test_where_large_terms_cancel_a_sum_may_be_off_by_their_rounding(judge, off_by, verdict):
    # The first row's terms are about 10,000, and come in opposite pairs. The other rows' sums are about 20.
    opposites = "(torch.randn(256, 1) * torch.tensor([1e4, -1e4])).view(1, 512)"
    inputs = f"torch.cat([{opposites}, torch.randn(4095, 512)])"
    answer = f"x.sum(1) + {off_by} * (torch.arange(4096, device=x.device) == 0)"

    assert judged(judge, "x.sum(1)", answer, inputs).verdict is verdict


@pytest.mark.parametrize("dtype", ["uint16", "float8_e5m2", "complex64", "bool"])
def test_one_wrong_element_of_any_type_is_named(judge, dtype):
    rounded = "(x.abs() * 3).round()"
    result = judged(judge, f"{rounded}.to(torch.{dtype})", f"{rounded}.where(x < x.max(), 0).to(torch.{dtype})")

    assert (result.verdict, result.message[:12]) == (Verdict.WRONG_ANSWER, "1 of 262,144"), result.message


def test_an_exact_problem_has_no_other_rounding(judge):
    assert judged(judge, QUANTIZED, QUANTIZED_OTHERWISE, precision=Precision.EXACT).verdict is Verdict.WRONG_ANSWER


@pytest.mark.parametrize(
    ("forward", "answer", "inputs"),
    [
        (QUANTIZED, f"{QUANTIZED_OTHERWISE} + (x == x.max()).int() * 2", NORMAL),
        ("(x * 9).round().int()", "(x * 9).half().round().int()", NORMAL),
        ("x.flatten().argsort(stable=True)", SORTED_BY_FEWER_BITS, "torch.randn(128, 256)"),
        ("(x * 3).argmax(1)", "511 - x.flip(1).argmax(1)", "torch.randint(50_000, (2048, 512)).float()"),
        ("torch.nn.functional.binary_cross_entropy(x, x.flip(0))", "x.mean()", "torch.rand(1 << 20)"),
    ],
    ids=["one element far from a step", "lower precision", "a sort", "ties of whole numbers", "a bounded domain"],
)
def test_what_rounding_cannot_explain_is_wrong(judge, forward, answer, inputs):
    result = judged(judge, forward, answer, inputs)

    assert result.verdict is Verdict.WRONG_ANSWER, result.message
