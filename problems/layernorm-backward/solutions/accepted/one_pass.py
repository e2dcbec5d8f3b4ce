"""A row stays in registers. In the backward pass a block takes many rows, and keeps its column sums in registers."""

import torch
from reference import Model
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <cuda_runtime.h>
#include <torch/extension.h>

// Each thread holds this many values of a row.
constexpr int HELD = 16, MOST_THREADS = 512;

// Two sums over the block. Calls that follow each other must use different `of_warp`.
__device__ float2 block_sums(float a, float b, float2* of_warp) {
  for (int step = 16; step; step /= 2) a += __shfl_xor_sync(~0u, a, step), b += __shfl_xor_sync(~0u, b, step);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = {a, b};
  __syncthreads();
  float2 sums = {0, 0};
  for (int warp = 0; warp < blockDim.x / 32; ++warp) sums.x += of_warp[warp].x, sums.y += of_warp[warp].y;
  return sums;
}

template <int THREADS>
__global__ void __launch_bounds__(THREADS)
    normalize(const float* __restrict__ x, const float* __restrict__ weight, const float* __restrict__ bias,
              float* __restrict__ y, float2* __restrict__ statistics, int width, float eps) {
  __shared__ float2 of_warp[2][THREADS / 32];
  const int64_t start = int64_t(blockIdx.x) * width;
  float held[HELD], sum = 0, squares = 0;
#pragma unroll
  for (int j = 0; j < HELD; ++j) {
    const int i = j * THREADS + threadIdx.x;
    sum += held[j] = i < width ? x[start + i] : 0;
  }
  const float mean = block_sums(sum, 0, of_warp[0]).x / width;
#pragma unroll
  for (int j = 0; j < HELD; ++j) {
    held[j] -= mean;
    if (j * THREADS + threadIdx.x < width) squares += held[j] * held[j];
  }
  const float scale = rsqrtf(block_sums(squares, 0, of_warp[1]).x / width + eps);
#pragma unroll
  for (int j = 0; j < HELD; ++j) {
    const int i = j * THREADS + threadIdx.x;
    if (i < width) y[start + i] = held[j] * scale * weight[i] + bias[i];
  }
  if (threadIdx.x == 0) statistics[blockIdx.x] = {mean, scale};
}

template <int THREADS>
__global__ void __launch_bounds__(THREADS, MOST_THREADS / THREADS)
    differentiate(const float* __restrict__ dy, const float* __restrict__ x, const float* __restrict__ weight,
                  const float2* __restrict__ statistics, float* __restrict__ dx, float2* __restrict__ partial, int rows,
                  int width) {
  __shared__ float2 of_warp[2][THREADS / 32];
  float2 columns[HELD] = {};
  for (int row = blockIdx.x, turn = 0; row < rows; row += gridDim.x, turn ^= 1) {
    const int64_t start = int64_t(row) * width;
    const float mean = statistics[row].x, scale = statistics[row].y;
    float normalized[HELD], h[HELD], sum = 0, dot = 0;
#pragma unroll
    for (int j = 0; j < HELD; ++j) {
      const int i = j * THREADS + threadIdx.x;
      normalized[j] = i < width ? x[start + i] : 0;
      h[j] = i < width ? dy[start + i] : 0;
    }
#pragma unroll
    for (int j = 0; j < HELD; ++j) {
      const int i = j * THREADS + threadIdx.x;
      normalized[j] = (normalized[j] - mean) * scale;
      columns[j].x += h[j] * normalized[j];
      columns[j].y += h[j];
      h[j] *= i < width ? weight[i] : 0;
      sum += h[j];
      dot += h[j] * normalized[j];
    }
    const float2 means = block_sums(sum / width, dot / width, of_warp[turn]);
#pragma unroll
    for (int j = 0; j < HELD; ++j) {
      const int i = j * THREADS + threadIdx.x;
      if (i < width) dx[start + i] = scale * (h[j] - means.x - normalized[j] * means.y);
    }
  }
#pragma unroll
  for (int j = 0; j < HELD; ++j) {
    const int i = j * THREADS + threadIdx.x;
    if (i < width) partial[int64_t(blockIdx.x) * width + i] = columns[j];
  }
}

// A block of 32 x 32 threads adds up 32 columns.
__global__ void add_columns(const float2* __restrict__ partial, float* dweight, float* dbias, int parts, int width) {
  __shared__ float2 of_warp[32][32];
  const int column = blockIdx.x * 32 + threadIdx.x;
  float2 sum = {0, 0};
  if (column < width) {
#pragma unroll 8
    for (int part = threadIdx.y; part < parts; part += 32) {
      const float2 each = partial[int64_t(part) * width + column];
      sum.x += each.x, sum.y += each.y;
    }
  }
  of_warp[threadIdx.y][threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y || column >= width) return;
  for (int warp = 1; warp < 32; ++warp) sum.x += of_warp[warp][threadIdx.x].x, sum.y += of_warp[warp][threadIdx.x].y;
  dweight[column] = sum.x, dbias[column] = sum.y;
}

static int threads_for(int width) { return width <= 64 * HELD ? 64 : width <= 256 * HELD ? 256 : MOST_THREADS; }

std::vector<torch::Tensor> forward(torch::Tensor x, torch::Tensor weight, torch::Tensor bias, double eps) {
  const int rows = x.size(0), width = x.size(1), threads = threads_for(width);
  auto y = torch::empty_like(x), statistics = torch::empty({rows, 2}, x.options());
  const auto kernel = threads == 64 ? normalize<64> : threads == 256 ? normalize<256> : normalize<MOST_THREADS>;
  kernel<<<rows, threads>>>(x.data_ptr<float>(), weight.data_ptr<float>(), bias.data_ptr<float>(), y.data_ptr<float>(),
                            (float2*)statistics.data_ptr(), width, eps);
  return {y, statistics};
}

std::vector<torch::Tensor> backward(torch::Tensor dy, torch::Tensor x, torch::Tensor weight, torch::Tensor statistics) {
  const int rows = x.size(0), width = x.size(1), threads = threads_for(width);
  int device, multiprocessors;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
  const int blocks = std::min(rows, multiprocessors * MOST_THREADS / threads);

  auto dx = torch::empty_like(x), dweight = torch::empty_like(weight), dbias = torch::empty_like(weight);
  auto partial = torch::empty({blocks, width, 2}, x.options());
  const auto kernel =
      threads == 64 ? differentiate<64> : threads == 256 ? differentiate<256> : differentiate<MOST_THREADS>;
  kernel<<<blocks, threads>>>(dy.data_ptr<float>(), x.data_ptr<float>(), weight.data_ptr<float>(),
                              (const float2*)statistics.data_ptr(), dx.data_ptr<float>(), (float2*)partial.data_ptr(),
                              rows, width);
  add_columns<<<(width + 31) / 32, dim3(32, 32)>>>((const float2*)partial.data_ptr(), dweight.data_ptr<float>(),
                                                   dbias.data_ptr<float>(), blocks, width);
  return {dx, dweight, dbias};
}
"""
PROTOTYPES = """
std::vector<torch::Tensor> forward(torch::Tensor, torch::Tensor, torch::Tensor, double);
std::vector<torch::Tensor> backward(torch::Tensor, torch::Tensor, torch::Tensor, torch::Tensor);
"""

extension = load_inline("layer_norm", PROTOTYPES, SOURCE, functions=["forward", "backward"], extra_cuda_cflags=["-O3"])


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(context, x, weight, bias, eps):
        y, statistics = extension.forward(x, weight, bias, eps)
        context.save_for_backward(x, weight, statistics)
        return y

    @staticmethod
    def backward(context, dy):
        return *extension.backward(dy.contiguous(), *context.saved_tensors), None


class ModelNew(Model):
    def forward(self, x):
        return LayerNorm.apply(x, self.norm.weight, self.norm.bias, self.norm.eps)
