"""A small problem, and submissions for it."""

import textwrap
from dataclasses import replace
from pathlib import Path

from kerneljudge.judge.device import Device, DeviceKind
from kerneljudge.judge.files import pack_zip
from kerneljudge.judge.problem import problem_from_upload
from kerneljudge.judge.submission import Submission

H100 = Device(kind=DeviceKind.CUDA, name="NVIDIA H100 80GB HBM3", memory_bytes=80 << 30, capability=(9, 0))
# A submission that uses every name of the thin header.
NAMES = Path(__file__).parent / "thin_names"

REFERENCE = """\
import torch
from torch import nn

length = 1000


class Model(nn.Module):
    def __init__(self, shift):
        super().__init__()
        self.shift = shift
        self.weight = nn.Parameter(torch.randn(length))

    def forward(self, x):
        return x * self.weight + self.shift


def get_inputs():
    return [torch.randn(length)]


def get_init_inputs():
    return [0.5]
"""
PROBLEM = problem_from_upload("scale", "scale_reference.py", REFERENCE.encode())
DECLARED = replace(
    PROBLEM,
    entry=(
        "const float* x",
        "const float* weight = model.weight",
        "float* y = torch.empty_like(x)",
        "int n = x.numel()",
        "float shift",
    ),
)

CPP = """\
torch::Tensor run(torch::Tensor x, torch::Tensor weight, double shift) {
  auto y = torch::empty_like(x);
  for (int64_t i = 0; i < x.numel(); ++i) {
    y.data_ptr<float>()[i] = x.data_ptr<float>()[i] * weight.data_ptr<float>()[i] + shift;
  }
  return y;
}
"""
DECLARATION = "torch::Tensor run(torch::Tensor, torch::Tensor, double);"
CUDA = """\
__global__ void scale(const float* x, const float* weight, float* y, float shift) {
  const int i = threadIdx.x;
  y[i] = x[i] * weight[i] + shift;
}

torch::Tensor run(torch::Tensor x, torch::Tensor weight, double shift) {
  auto y = torch::empty_like(x);
  scale<<<1, x.numel()>>>(x.data_ptr<float>(), weight.data_ptr<float>(), y.data_ptr<float>(), shift);
  return y;
}
"""
MODEL = """
class ModelNew(Model):
    def forward(self, x):
        return extension.run(x, self.weight, self.shift)
"""


def python(*parts, name="solution.py"):
    start = "import torch\nfrom torch.utils.cpp_extension import load, load_inline\n"
    return Submission(name, (start + "".join(map(textwrap.dedent, parts))).encode())


def inline_cpp(source=CPP, extra=""):
    return python(f'extension = load_inline("scale", r"""\n{source}""", functions=["run"], {extra})\n', MODEL)


def inline_cuda(source=CUDA, extra=""):
    call = f'extension = load_inline("scale", "{DECLARATION}", CUDA, functions=["run"], {extra})\n'
    return python(f'CUDA = r"""\n{source}"""\n', call, MODEL)


def zipped(files):
    return Submission("solution.zip", pack_zip({name: text.encode() for name, text in files.items()}))


def line_of(submission, text):
    (number,) = [number for number, line in enumerate(submission.content.decode().split("\n"), 1) if text in line]
    return number
