"""A call that only waits for the GPU is free. One that needs a value pays, and is told where."""

import traceback

import pytest

from kerneljudge.judge import Submission, Verdict
from kerneljudge.judge.platforms.cuda.waits import waiting_places
from kerneljudge.judge.problem.loading import problem_from_files
from kerneljudge.judge.result import Flag

REFERENCE = b"""
import torch
class Model(torch.nn.Module):
    def forward(self, x): return x * 2 + x[0] * 2
def get_inputs(): return [torch.randn(1 << 22)]
def get_init_inputs(): return []
"""
MANIFEST = b'entry = ["const float* x", "float* y = torch.empty_like(x)"]'
PROBLEM = problem_from_files("waits", {"reference.py": REFERENCE, "problem.toml": MANIFEST})
CUDA = """__global__ void twice(const float* x, float* y) { int i = blockIdx.x * 256 + threadIdx.x; y[i] = 2 * x[i]; }
__global__ void add(const float* x, float* y, float more) { y[blockIdx.x * 256 + threadIdx.x] += x ? 2 * *x : more; }
void solve(const float* x, float* y) {
  twice<<<1 << 14, 256>>>(x, y);
  BETWEEN
  add<<<1 << 14, 256>>>(OPERANDS);
  AFTER
}
"""
PYTHON = """import torch
class ModelNew(Model):
    pinned = torch.empty(1).pin_memory()
    def forward(self, x):
        y, first = x * 2, x[0] * 2
        BETWEEN
        y = y + first
        AFTER
        return y
"""


def in_cuda(between="", after="", operands="x, y, 0"):
    source = CUDA.replace("BETWEEN", between).replace("AFTER", after).replace("OPERANDS", operands)
    return Submission("s.cu", source.encode())


def in_python(between="pass", after="pass"):
    return Submission("s.py", PYTHON.replace("BETWEEN", between).replace("AFTER", after).encode())


def in_an_extension(between, after):
    code = "#include <c10/cuda/CUDAStream.h>\ntorch::Tensor add(torch::Tensor y, torch::Tensor first) {"
    code += f"{between} auto sum = y + first; {after} return sum; }}"
    source = f"""from torch.utils.cpp_extension import load_inline
extension = load_inline("waits", {code!r}, "// none", functions=["add"])
class ModelNew(Model):
    def forward(self, x): return extension.add(x * 2, x[0] * 2)
"""
    return Submission("s.py", source.encode())


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("written_in", "between", "after"),
    [
        (in_cuda, "cudaStreamSynchronize(0);", "cudaDeviceSynchronize();"),
        (in_python, "torch.cuda.current_stream().synchronize()", "torch.cuda.synchronize()"),
        (in_an_extension, "c10::cuda::getCurrentCUDAStream().synchronize();", "torch::cuda::synchronize();"),
    ],
    ids=["cuda", "python", "extension"],
)
def test_a_wait_that_has_no_other_effect_changes_neither_the_signal_nor_the_charges(
    judge_on, written_in, between, after
):
    result = judge_on("cuda").judge(PROBLEM, written_in(between, after))

    assert result.verdict is Verdict.ACCEPTED, result.message + result.log
    assert (result.cases[0].signal, Flag.WAITS_FOR_DEVICE in result.flags) == ("early", False)
    assert not any("charged" in note.text for note in result.notes)


READS = "float first; cudaMemcpy(&first, y, 4, cudaMemcpyDeviceToHost);"
READS_LATER = (
    "static float* first; if (!first) cudaMallocHost(&first, 4); "
    "cudaMemcpyAsync(first, y, 4, cudaMemcpyDeviceToHost); cudaDeviceSynchronize();"
)
COPIES = "self.pinned.copy_(first.view(1), non_blocking=True); torch.cuda.synchronize(); first = float(self.pinned)"


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("submission", "place"),
    [
        (in_cuda(READS, operands="nullptr, y, first"), "s.cu:5"),
        (in_cuda(READS_LATER, operands="nullptr, y, *first"), "s.cu:5"),
        (in_python("first = first.item()"), "s.py:6"),
        (in_python(COPIES), "s.py:6"),
        (in_python("event = torch.cuda.Event(); event.record(); event.synchronize(); assert event.query()"), "s.py:6"),
    ],
    ids=["a copy", "a copy and a wait", "item", "a copy and a wait in Python", "fails unless it has waited"],
)
def test_a_forward_that_needs_its_wait_is_right_pays_and_is_told_the_line(judge_on, submission, place):
    result = judge_on("cuda").judge(PROBLEM, submission, mode="benchmark")

    notes = " ".join(note.text for note in result.notes)
    assert (result.verdict, Flag.WAITS_FOR_DEVICE in result.flags) == (Verdict.ACCEPTED, True), result.message
    assert f"waits for the GPU at {place}." in notes
    assert "is charged" in notes


EXTENSION = """SOURCE = '''
// No cudaMemcpy(here).
cudaMemcpy(y, host, 4, cudaMemcpyHostToDevice);
cudaMemcpy(&count, counter,
           4, cudaMemcpyDefault);
cudaDeviceSynchronize();
'''
y = extension.run(x)
n = y.sum().item()
"""


@pytest.mark.parametrize(
    ("source", "line", "places"),
    [
        (EXTENSION, 8, ("s.py:4", "s.py:9")),
        (EXTENSION, 9, ("s.py:9",)),
        ("cudaFree(p);\ncudaDeviceSynchronize();", None, ("s.py:1",)),
        ("y = x[x > 0]", 1, ("s.py:1",)),
    ],
)
def test_the_line_is_that_of_the_python_stack_or_the_likeliest_in_the_cpp_text(tmp_path, source, line, places):
    (tmp_path / "s.py").write_text(source)
    stack = [traceback.FrameSummary(__file__, 1, "player")]
    stack += [traceback.FrameSummary(str(tmp_path / "s.py"), line, "forward")] if line else []

    assert waiting_places(tmp_path, stack) == places
