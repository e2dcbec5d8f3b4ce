"""GPU only. Expected: runtime_error that says "nothing checked"."""

from torch import nn
from torch.utils.cpp_extension import load_inline

CUDA = r"""
#include <torch/extension.h>

__global__ void kernel(float* y) {
  y[threadIdx.x] = 1;
}

torch::Tensor run(torch::Tensor x) {
  auto y = torch::empty_like(x);
  kernel<<<1, 2048>>>(y.data_ptr<float>());
  return y;
}
"""
extension = load_inline("broken", "torch::Tensor run(torch::Tensor);", CUDA, functions=["run"])


class ModelNew(nn.Module):
    def __init__(self, num_groups, num_channels):
        super().__init__()

    def forward(self, x):
        return extension.run(x)
