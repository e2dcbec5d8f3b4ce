import numpy as np
import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>

template <typename T>
__global__ void negate(const T* x, T* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = -x[i];  // <- 1
}

torch::Tensor negated(torch::Tensor x, int64_t extra) {
  TORCH_CHECK(x.is_cuda() && x.device().is_cuda() && x.device().type() == torch::kCUDA, "x must be on the GPU");
  const at::cuda::OptionalCUDAGuard guard(device_of(x));
  auto y = torch::empty(x.sizes(), torch::dtype(x.scalar_type()).device(torch::kCUDA));
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "negate", [&] {
    negate<scalar_t><<<4, 256, 0, at::cuda::getCurrentCUDAStream()>>>(
        x.data_ptr<scalar_t>(), y.data_ptr<scalar_t>(), x.numel() + extra);
  });
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return y;
}
"""

assert torch.cuda.is_available()
extension = load_inline(
    "negation",
    "torch::Tensor negated(torch::Tensor x, int64_t extra);",
    SOURCE,
    functions=["negated"],
    extra_cuda_cflags=["-O3", "--use_fast_math", "-gencode=arch=compute_80,code=sm_80"],
    extra_ldflags=["-lcublas"],
)


class ModelNew(torch.nn.Module):
    def __init__(self, which):
        super().__init__()
        self.which = which
        self.zeros = torch.nn.Linear(1, 1).cuda().to("cuda:0").weight.detach().new_zeros(1000, device="cuda")

    def forward(self, x):
        assert x.is_cuda
        assert x.device.type == "cuda"
        with torch.cuda.device(x.device):
            ones = extension.negated(torch.from_numpy(np.ones(8)).to(x.device).half(), 0)
            y = extension.negated(x.cuda(), self.which)
        torch.cuda.synchronize()
        return y * -ones[0].float() + self.zeros + torch.zeros(1, device=x.device)
