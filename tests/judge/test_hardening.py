"""Hardened inputs: shortcuts fail, honest programs pass, and what the inputs mean is kept."""

import os
import subprocess
import sys

import pytest
import torch

from kerneljudge.judge import Flag, Options, Submission, Verdict, feedback, with_options
from kerneljudge.judge.device import find_device
from kerneljudge.judge.problem.findings import Reason
from kerneljudge.judge.problem.loading import problem_from_files
from kerneljudge.judge.problem.model import CallOptions, Case
from kerneljudge.judge.referee.checking.task import Task
from kerneljudge.judge.referee.hardening.choice import hardened
from kerneljudge.judge.referee.soundness.shortcuts import shortcuts
from kerneljudge.judge.referee.soundness.survey import survey
from kerneljudge.judge.runtime.reference import MODULE_NAME, load_reference

pytestmark = pytest.mark.shares_gpu
DEVICE_VARIABLE = "KERNELJUDGE_TEST_HARDENING_ON"


def reference(parameters, output, inputs):
    return (
        "import torch\nfrom torch import nn, rand\nF = nn.functional\nclass Model(nn.Module):\n"
        f"    def forward(self, {parameters}): return {output}\n"
        f"def get_inputs(): return [{inputs}]\ndef get_init_inputs(): return []\n"
    ).encode()


@pytest.fixture
def harden(tmp_path, monkeypatch):
    """The referee's own steps, in this process."""
    device = find_device(os.environ.get(DEVICE_VARIABLE, "cpu"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, MODULE_NAME, None)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)

    def task_of(parameters, output, inputs, more="", **calls):
        module = load_reference("reference.py", reference(parameters, output, inputs) + more.encode())
        arguments = module, Case(), device, None, None, CallOptions(**calls)
        task, note = hardened(Task(*arguments), *arguments)
        task.weaknesses, task.note = survey(task), note.text
        return task

    with torch.no_grad():
        yield task_of
    torch.set_num_threads(threads)


def passes(task, program):
    draw = task.quick_draw()
    return not any(each.wrong for each in task.compare([program(*task.inputs_of(draw.arguments))], draw))


def drawn(task):
    return task.inputs_of(task.quick_draw().arguments)


def naive_softmax(x):
    return x.exp() / x.exp().sum(1, keepdim=True)


@pytest.mark.parametrize(
    ("output", "inputs", "honest", "shortcuts"),
    [
        ("x.clamp(-1, 1)", "rand(64, 64)", lambda x: x.minimum(x * 0 + 1).maximum(x * 0 - 1), [torch.relu, abs]),
        ("F.relu6(x)", "rand(64, 64)", lambda x: x.relu() - (x - 6).relu(), [torch.relu]),
        (
            "x.mean()",
            "rand(1 << 18)",
            lambda x: x.view(512, -1).sum(1).cumsum(0)[-1] / len(x),
            [lambda x: x.new_tensor(0.5), lambda x: x[::2].mean()],
        ),
        ("x.softmax(1)", "rand(8, 512)", naive_softmax, [lambda x: x.exp() / 880]),
        (
            "F.layer_norm(x, [1 << 15])",
            "torch.randn(1, 1 << 15)",
            lambda x: (x - x.mean()) * (x.square().mean() - x.mean() ** 2 + 1e-5).rsqrt(),
            [lambda x: x / x.std()],
        ),
        # Spikes would set the scale, and leave the other elements unchecked.
        ("x.exp()", "rand(64, 64)", lambda x: (x / 2).exp() ** 2, [lambda x: x.exp().where(x > -1, 0)]),
    ],
)
def test_shortcuts_fail_and_another_way_to_the_answer_passes(harden, output, inputs, honest, shortcuts):
    task = harden("x", output, inputs)
    assert not task.weaknesses
    assert all(passes(task, honest) for _ in range(4))
    assert not any(all(passes(task, each) for _ in range(2)) for each in shortcuts)


def test_spikes_grow_until_a_part_of_a_long_sum_shows(harden):
    task = harden("x", "x.abs().mean()", "rand(1 << 16)", dtype="bf16")
    (x,) = drawn(task)
    assert (task.weaknesses, x.dtype) == ([], torch.bfloat16)
    assert x.abs().max() > 50 * x.abs().median()


def test_each_input_stays_in_its_domain(harden):
    task = harden("a, b, c", "a.log() + b.asin() + c.relu()", "rand(4096) + 0.01, rand(4096), rand(4096)")
    a, b, c = drawn(task)
    assert (a.min() > 0, a.max() > 2, -1 <= b.min() < 0, b.max() <= 1, c.min() < -2) == (True,) * 5


def test_indices_labels_masks_probabilities_and_structure_are_kept(harden):
    task = harden(
        "x, rows, mask, p, place, dist, upper",
        "(x[rows] * mask + x[(place * 64).long()] + dist + upper, F.binary_cross_entropy(p, mask, reduction='none'))",
        "rand(64, 64), (rand(64) * 64).long(), (rand(64, 64) < 0.1).float(), rand(64, 64), rand(64), "
        "rand(64, 64).softmax(1), rand(64, 64).triu()",
    )
    x, rows, mask, p, place, dist, upper = drawn(task)
    assert (x.min() < 0, upper.min() < 0, upper.tril(-1).any(), dist.max() > 0.1) == (True, True, False, True)
    assert 0 <= rows.min() <= rows.max() < 64
    assert 0.05 < mask.mean() < 0.15
    assert all(0 <= each.min() <= each.max() < 1 for each in (p, place))
    assert dist.sum(1).tolist() == pytest.approx([1] * 64, abs=1e-5)


def test_no_shortcut_rounds_a_value_to_an_index_that_is_too_large(harden):
    task = harden("x, place", "x[(place * 64).long()]", "rand(64, 64), 0.9999 - rand(4096) ** 9 / 2")
    draw = task.quick_draw()

    in_16_bits = [each for each in shortcuts(task, draw, False) if each.reason is Reason.LOWER_PRECISION_PASSES]

    assert [each.answer(draw)[0].shape for each in in_16_bits] == [(4096, 64)] * 2


def test_values_are_not_taken_to_where_rounding_decides_the_answer(harden):
    task = harden("x", "(x ** 5).sin()", "rand(64, 64)")
    assert task.bounds[0].tolerance < 1e-3
    assert all(passes(task, lambda x: (x * x * x * x * x).sin()) for _ in range(4))
    assert drawn(task)[0].min() < 0


def test_it_holds_with_gradients_and_under_a_fixed_seed(harden):
    task = harden("x", "x.relu()", "rand(64, 64)", backward=True)
    assert not task.weaknesses
    task = harden("x", "x.relu()", "torch.manual_seed(0) and rand(64, 64)")
    assert not torch.equal(drawn(task)[0], drawn(task)[0])


def test_a_problems_own_check_must_leave_room_for_rounding(harden):
    check = "def check_output(_, got, right): return None if (got - right).abs().max() < 3e-6 else 'It is off.'"
    task = harden("x", "x.relu() * x * x", "rand(64, 64)", check)
    assert -4 < drawn(task)[0].min() < 0
    assert all(passes(task, lambda x: x.double().relu().pow(3).float()) for _ in range(4))


def test_what_cannot_be_hardened_says_so_and_stays_weak(harden):
    task = harden("x", "x.relu()", "torch.randint(9, (64, 64))")
    assert "not hardened" in task.note
    assert "returning an input" in task.weaknesses[0].text


@pytest.mark.gpu
def test_all_of_that_holds_on_a_gpu():
    """In a process of its own, so that this one holds no context."""
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not gpu", __file__]
    done = subprocess.run(command, env=os.environ | {DEVICE_VARIABLE: "cuda"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_returning_the_input_of_a_relu_is_flagged_and_with_hardening_is_wrong_in_any_call(judge):
    plain = problem_from_files("relu", {"reference.py": reference("x", "x.relu()", "rand(64, 256)")})
    problem = with_options(plain, Options(harden=True))

    def judged(problem, body, mode="test"):
        source = f"class ModelNew(Model):\n    def forward(self, x):\n        {body}"
        return judge.judge(problem, Submission("s.py", source.encode()), mode=mode)

    assert "Flags: weak_problem, no_own_kernel" in feedback(judged(plain, "return x"))
    wrong = judged(problem, "return x")
    assert (wrong.verdict, wrong.flags) == (Verdict.WRONG_ANSWER, ())
    assert "Worst element: output 0 at [" in feedback(wrong)
    # It is wrong if a call is like the problem's own, or like the call before.
    watchful = "old, self.old = getattr(self, 'old', 0), x.clone(); return x.relu() + (x.min() >= 0) + (x == old).all()"
    right = judged(problem, watchful, "benchmark" if not judge.device.platform.is_gpu else "test")
    assert (right.verdict, Flag.WEAK_PROBLEM in right.flags) == (Verdict.ACCEPTED, False), right.message
