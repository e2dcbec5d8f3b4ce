"""Small problems of our own, each written in the format of another collection."""

import json
import struct

GPU_MODE = {
    "set/contest.yaml": "problems:\n  - {directory: shelf/damp_py, name: damp_v2, gpus: [H100]}\n",
    "set/shelf/eval.py": "raise SystemExit('the evaluator of the collection')\n",
    "set/shelf/utils.py": """\
from __future__ import annotations
import torch


def near(got, wanted):
    return bool(((got - wanted).abs() < 1e-5).all())
""",
    "set/shelf/damp_py/task.py": "import torch\n\ninput_t = tuple\noutput_t = torch.Tensor\n",
    "set/shelf/damp_py/task.yml": """\
files:
  - {name: submission.py, source: "@SUBMISSION@"}
  - {name: task.py, source: task.py}
  - {name: utils.py, source: ../utils.py}
  - {name: reference.py, source: reference.py}
  - {name: eval.py, source: ../eval.py}
description: |
  Damp each value.
tests:
  - {F: 3, seed: 7}
benchmarks:
  - {F: 5000, seed: 7, gain: 2}
""",
    "set/shelf/damp_py/reference.py": """\
import torch
import torch.nn.functional as F
import utils
from task import (
    input_t as Data,
    output_t,
)


class Model(torch.nn.Module):
    def forward(self, x):
        return F.softsign(x)


def generate_input(F, seed, gain=1):
    generator = torch.Generator(device="cuda").manual_seed(12)
    x = torch.randn(F, generator=generator, device='cuda').cuda()
    torch.cuda.synchronize()
    return x, {"gain": gain}, torch.empty_like(x)


def ref_kernel(data: Data) -> output_t:
    x, settings, out = data
    return Model()(x.double()) * settings["gain"]


def check_implementation(data, output):
    return utils.near(output, ref_kernel(data)), "it is not damped"
""",
    "set/shelf/damp_py/solutions/correct/buffer.py": """\
from task import input_t, output_t
from utils import near


def custom_kernel(data: input_t) -> output_t:
    x, settings, out = data
    out[...] = x / (1 + x.abs()) * settings["gain"]
    return out
""",
    "set/shelf/damp_py/solutions/wrong/no_gain.py": "custom_kernel = lambda data: data[0] / (1 + data[0].abs())\n",
}

# A task with an evaluator of its own.
TWO_FUNCTIONS = {
    "class/swell_py/task.yml": "tests:\n  - {width: 5}\nbenchmarks:\n  - {width: 700}\n",
    "class/swell_py/eval.py": "ROWS = 2 * 4\nraise SystemExit(generate_inputs(ROWS, width))\n",
    "class/swell_py/reference.py": """\
import torch

ATOL, RTOL = 1e-5, 1e-6


def generate_inputs(rows, width, seed=1):
    torch.manual_seed(seed)
    return torch.randn(rows, width, device="cuda"), torch.randn(rows, 1, device="cuda")


def reference_forward(x):
    return x.sin().sum(1)


def reference_backward(x, upstream):
    return x.cos() * upstream
""",
    "class/swell_py/submission.py": """\
import torch


def swell_forward(x):
    return torch.sin(x).sum(1)


def swell_backward(x, upstream):
    return upstream * torch.cos(x)
""",
}

LEETGPU = {
    "core/challenge_base.py": "class ChallengeBase:\n    pass\n",
    "medium/3_tally/challenge.html": """\
<p>Add <code>step * x</code> to \\(t_i\\), if 1 &le; n.
<ul><li>Keep <b>x</b>.<li>Count &lt; n</ul>
<svg><text>a drawing</text></svg><pre>
x = [1]
</pre>\\[ a_1 * b_2 \\]
<table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2</td></tr></table>""",
    "medium/3_tally/starter/starter.cu": 'extern "C" void solve(float*, float*, int*, float, int) {}\n',
    "medium/3_tally/starter/starter.pytorch.py": "def solve(x, total, above, step, n):\n    pass\n",
    "medium/3_tally/challenge.py": """\
import ctypes

import torch
from core.challenge_base import ChallengeBase, RandnTensor


class Challenge(ChallengeBase):
    name = "Tally"
    atol = rtol = 1e-5
    num_gpus = 1

    def reference_impl(self, x, total, above, step, n):
        total += step * x
        above[0] = (x > 0).sum()

    def reference_impl_jax(self, x):
        import no_such_package

    def get_solve_signature(self):
        floats = ctypes.POINTER(ctypes.c_float)
        return {
            "x": (floats, "in"),
            "total": (floats, "inout"),
            "above": (ctypes.POINTER(ctypes.c_int), "out"),
            "step": (ctypes.c_float, "in"),
            "n": (ctypes.c_size_t, "in"),
        }

    def literal(self, values):
        x = torch.tensor(values, device=self.device)
        return {"n": len(x), "x": x, "total": x * 0, "above": torch.empty(1, dtype=torch.int32), "step": 0.5}

    def generate_example_test(self):
        return self.literal([1.0, -2.0])

    def generate_functional_test(self):
        return [self.literal([sign * 3.0] * 7) for sign in (0, -1)]

    def generate_performance_test(self):
        torch.manual_seed(42)
        return self.literal([0.0]) | {"n": 5000, "x": RandnTensor((5000,)), "total": RandnTensor((5000,))}
""",
}

TENSARA = {
    "row-spread/problem.md": '---\nslug: spread\ntitle: Row Spread\ndifficulty: "EASY"\ntags: [rows]\n---\n\n$a-b$\n',
    "row-spread/torch.py": "def solution(x, scale, y, shape, rank):\n    y[:] = scale * (x.amax(1) - x.amin(1))\n",
    "row-spread/def.py": """\
import torch
from problem import Problem


class row_spread(Problem):
    parameters = [
        {"name": "x", "type": "float", "pointer": True, "const": True},
        {"name": "scale", "type": "float", "pointer": False, "const": False},
        {"name": "y", "type": "float", "pointer": True, "const": False},
        {"name": "shape", "type": "size_t", "pointer": True, "const": True},
        {"name": "rank", "type": "int", "pointer": False, "const": False},
    ]

    def __init__(self):
        super().__init__(name="row-spread")

    def reference_solution(self, x, scale):
        with torch.autocast("cuda", enabled=False):
            return scale * (x.amax(1) - x.amin(1))

    def case(self, rows):
        def create():
            generator = torch.Generator(device="cuda").manual_seed(Problem.get_seed(self.name))
            return torch.randn(rows, 5, device="cuda", dtype=self.param_dtype(0), generator=generator), 0.25

        return {"name": f"{rows} rows", "rows": rows, "create_inputs": create}

    def generate_test_cases(self):
        return [self.case(5000 + extra) for extra in range(2)]

    def generate_sample(self):
        return self.case(2)

    def verify_result(self, expected, actual):
        return torch.allclose(actual, expected, atol=1e-6), {"worst": (actual - expected).abs().max().item()}

    def get_flops(self, test):
        return 10 * test["rows"]

    def get_extra_params(self, test):
        return [torch.tensor([test["rows"], 5]), 2]
""",
}

DEFINITION = {
    "name": "pick_rows",
    "description": "Pick rows, and scale them.",
    "axes": {
        "rows": {"type": "var"},
        "width": {"type": "const", "value": 1500},
        "picks": {"type": "expr", "expression": "rows // 2"},
    },
    "inputs": {
        "x": {"shape": ["rows", "width"], "dtype": "float32"},
        "index": {"shape": ["picks"], "dtype": "int32"},
        "gain": {"shape": None, "dtype": "float32"},
    },
    "outputs": {"y": {"shape": ["picks", "width"], "dtype": "float32"}, "x": {"shape": ["rows"], "dtype": "float32"}},
    "reference": "def run(x, index, gain):\n    return {'x': x[:, 0] * 2, 'y': x[index.long()] * gain}\n",
}
INDEX = json.dumps(
    {"__metadata__": {"by": "us"}, "at": {"dtype": "I32", "shape": [3], "data_offsets": [0, 12]}}
).encode()
SAFETENSORS = struct.pack("<Q", len(INDEX)) + INDEX + struct.pack("<3i", 5, 0, 3)


def workload(path="./blob/index.safetensors", **tolerance):
    index = {"type": "safetensors", "path": path, "tensor_key": "at"}
    inputs = {"x": {"type": "random"}, "index": index, "gain": {"type": "scalar", "value": 1.5}}
    return {"axes": {"rows": 6}, "inputs": inputs} | ({"tolerance": tolerance} if tolerance else {})


def json_solution(entry_point, sources, **spec):
    files = [{"path": path, "content": content} for path, content in sources.items()]
    return json.dumps({"name": "ours", "spec": {"entry_point": entry_point, **spec}, "sources": files})


def sol_execbench(*workloads, **changes):
    return {
        "pick/definition.json": json.dumps(DEFINITION | changes),
        "pick/workload.jsonl": "\n".join(map(json.dumps, workloads)) + "\n\n",
        "blob/index.safetensors": SAFETENSORS,
    }
