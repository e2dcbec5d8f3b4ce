"""Which references are taken to compute the same."""

import math

import pytest

from kerneljudge.contest.problems.repeats import SAME_ANSWER
from kerneljudge.judge.platforms.cpu import cpu_device
from kerneljudge.judge.problem import Case
from kerneljudge.judge.problem.model import CallOptions
from kerneljudge.judge.referee.checking.oracle import Oracle
from kerneljudge.judge.runtime.reference import load_reference
from kerneljudge.judge.validation.tracing import trace

REFERENCE = """import torch
import torch.nn.functional as F

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.linear = torch.nn.LayerNorm({size}), torch.nn.Linear({size}, 8)

    def forward(self, x, y):
        {body}

def get_inputs():
    return [torch.randn({size}, {size}), torch.randn({size}, {size})]

def get_init_inputs():
    return []
"""


def traced(body, size=32):
    module = load_reference("reference.py", REFERENCE.format(body=body, size=size).encode())
    return trace(Oracle(module, Case(), cpu_device(), CallOptions()))


@pytest.mark.parametrize(
    ("first", "second", "size", "likeness"),
    [
        ("return torch.relu(x + y)", "unused = x * 2; z = y + x; z.relu_(); return z.clone()", 48, "graph"),
        ("return self.linear(self.norm(x)).softmax(1)", "return F.softmax(self.linear(self.norm(x)), -1)", 48, "graph"),
        ("return x.view(-1, 4).sum(1) * 2", "return 2.0 * x.reshape(-1, 4).sum(dim=-1)", 48, "graph"),
        ("return F.silu(x)", "return x / (1 + (-x).exp())", 32, "answer"),
        ("return x @ y", "return (x[:, :, None] * y).sum(1)", 32, "answer"),
        ("return F.gelu(x)", "return F.gelu(x, approximate='tanh')", 32, "operators"),
        ("return x.sum(0)", "return x.sum(1)", 32, "operators"),
        ("return x @ y", "return x.t() @ y", 32, "operators"),
        ("return (x - y) * x", "return (x - y) * y", 32, "operators"),
        (
            "z = torch.zeros_like(x); z[0] = x[0].sin(); return z",
            "z = torch.zeros_like(x); z[0] = x[0].cos(); return z",
            32,
            None,
        ),
        ("x.add_(1); return y * 2", "x.mul_(3); return y * 2", 32, None),
        ("return F.silu(x)", "return x / (1 + (-x).exp())", 48, None),
    ],
)
def test_a_rewritten_reference_is_known_and_another_is_not(first, second, size, likeness, tmp_path, monkeypatch):
    # A reference is loaded from a file in the working folder.
    monkeypatch.chdir(tmp_path)
    ours, theirs = traced(first), traced(second, size)
    near = math.dist(ours.sketch, theirs.sketch) <= SAME_ANSWER * math.hypot(*ours.sketch)
    found = {
        "graph": ours.graph == theirs.graph,
        "answer": ours.shapes == theirs.shapes and near,
        "operators": ours.operators == theirs.operators,
    }
    assert next((name for name in found if found[name]), None) == likeness
