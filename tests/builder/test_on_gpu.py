import importlib.util
from concurrent.futures import ThreadPoolExecutor

import pytest

from kerneljudge.judge import Judge
from kerneljudge.judge.conventions import starters
from kerneljudge.judge.conventions.model_new.starters import starter_zip
from kerneljudge.judge.submission import Submission
from tests.builder.samples import CUDA, DECLARATION, DECLARED, PROBLEM, inline_cuda, python, zipped

pytestmark = pytest.mark.gpu

KERNEL = "for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = x[i] * weight[i] + shift;"
TRITON = """for start in range(0, n, BLOCK):
        i = start + offsets
        tl.store(y + i, tl.load(x + i, i < n) * tl.load(weight + i, i < n) + shift, i < n)"""
ARRAYS = """
#include <kerneljudge.h>
__global__ void scale(const float* x, const float* weight, float* y) {
  y[threadIdx.x] = x[threadIdx.x] * weight[threadIdx.x] + 0.5f;
}
void solve(const Array* in, const Array* weights, const Array* out) {
  scale<<<1, in->size>>>((float*)in->data, (float*)weights->data, (float*)out->data);
}
"""
LIBRARIES = (
    """
#include <ATen/cuda/CUDAContext.h>
#include <cub/warp/warp_reduce.cuh>
#include <cudnn.h>
static_assert(sizeof(cub::WarpReduce<float>::TempStorage));
"""
    + CUDA
).replace(
    "  auto y",
    """  int version;
  TORCH_CHECK(!cublasGetVersion(at::cuda::getCurrentCUDABlasHandle(), &version));
  TORCH_CHECK(cudnnGetVersion() && !cuDriverGetVersion(&version));
  auto y""",
)


def written(source):
    return source.replace("// Your kernel.", KERNEL).replace("# Your kernel.", TRITON)


def starter(name):
    return DECLARED, Submission(name, written(starters(DECLARED)[name]).encode())


def zip_starter():
    files = Submission("starter.zip", starter_zip(DECLARED)).files()
    return DECLARED, zipped({name: written(content.decode()) for name, content in files.items()})


CASES = {
    "cu": starter("solution.cu"),
    "cu with arrays": (PROBLEM, Submission("arrays.cu", ARRAYS.encode())),
    "load_inline": starter("inline_cuda.py"),
    "triton": starter("triton_kernel.py"),
    "zip": zip_starter(),
    "libraries": (PROBLEM, inline_cuda(LIBRARIES, 'extra_ldflags=["-lcublas", "-lcudnn", "-lcuda"]')),
    "late": (
        PROBLEM,
        python(f"""
            class ModelNew(Model):
                def forward(self, x):
                    float(x[0])
                    extension = load_inline("a", {DECLARATION!r}, {CUDA!r}, functions=["run"])
                    return extension.run(x, self.weight, self.shift)
            """),
    ),
    "cupy": (
        PROBLEM,
        python(f"""
            import cupy
            kernel = cupy.RawKernel('extern "C" ' + {CUDA.partition("torch::")[0]!r}, "scale")
            class ModelNew(Model):
                def forward(self, x):
                    y = torch.empty_like(x)
                    pointers = x.data_ptr(), self.weight.data_ptr(), y.data_ptr()
                    kernel((1,), (len(x),), (*pointers, cupy.float32(self.shift)))
                    return y
            """),
    ),
}


@pytest.fixture(scope="module")
def gpu_judge(cache):
    with Judge("cuda", cache=cache) as judge:
        # Side by side, so that each test finds its build in the cache.
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda case: judge.build(*case), CASES.values()))
        yield judge


@pytest.mark.parametrize("name", CASES)
def test_each_kind_of_submission_is_accepted(gpu_judge, name):
    if name == "cupy" and not importlib.util.find_spec("cupy"):
        pytest.skip("CuPy is not installed")
    result = gpu_judge.judge(*CASES[name])
    assert result.verdict == "accepted", result.message + result.log
    assert result.speedup
