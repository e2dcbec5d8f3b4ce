// One block for each row, with just enough threads to keep the row's sums in registers.
#include <cuda_bf16.h>

#include <cstdint>

// Each thread holds this many loads of eight values.
constexpr int HELD = 2, MOST_THREADS = 512;

struct alignas(16) Eight {
  __nv_bfloat162 pairs[4];
};

__device__ Eight load(const uint4* from) {
  const uint4 bits = *from;
  return reinterpret_cast<const Eight&>(bits);
}

__global__ void __launch_bounds__(MOST_THREADS)
    add_and_normalize(const uint4* __restrict__ x, uint4* __restrict__ residual, const uint4* __restrict__ weight,
                      uint4* __restrict__ y, int eights, float eps) {
  const int64_t start = int64_t(blockIdx.x) * eights;
  Eight held[HELD] = {}, added[HELD] = {};
#pragma unroll
  for (int j = 0; j < HELD; ++j)
    if (const int i = j * blockDim.x + threadIdx.x; i < eights)
      held[j] = load(residual + start + i), added[j] = load(x + start + i);

  float squares = 0;
#pragma unroll
  for (int j = 0; j < HELD; ++j) {
    for (int p = 0; p < 4; ++p) {
      held[j].pairs[p] = __hadd2(held[j].pairs[p], added[j].pairs[p]);
      const float2 sum = __bfloat1622float2(held[j].pairs[p]);
      squares += sum.x * sum.x + sum.y * sum.y;
    }
    if (const int i = j * blockDim.x + threadIdx.x; i < eights)
      residual[start + i] = reinterpret_cast<const uint4&>(held[j]);
  }

  __shared__ float of_warp[MOST_THREADS / 32];
  for (int step = 16; step; step /= 2) squares += __shfl_xor_sync(~0u, squares, step);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = squares;
  __syncthreads();
  float total = 0;
  for (int warp = 0; warp < blockDim.x / 32; ++warp) total += of_warp[warp];
  const float scale = rsqrtf(total / (8 * eights) + eps);

#pragma unroll
  for (int j = 0; j < HELD; ++j) {
    const int i = j * blockDim.x + threadIdx.x;
    if (i >= eights) break;
    const Eight weights = load(weight + i);
    for (int p = 0; p < 4; ++p) {
      const float2 sum = __bfloat1622float2(held[j].pairs[p]), w = __bfloat1622float2(weights.pairs[p]);
      held[j].pairs[p] = __floats2bfloat162_rn(sum.x * scale * w.x, sum.y * scale * w.y);
    }
    y[start + i] = reinterpret_cast<const uint4&>(held[j]);
  }
}

void solve(const __nv_bfloat16* x, __nv_bfloat16* residual, const __nv_bfloat16* weight, __nv_bfloat16* y, int rows,
           int width, float eps) {
  const int eights = width / 8, warps = (eights + 32 * HELD - 1) / (32 * HELD);
  add_and_normalize<<<rows, 32 * warps>>>((const uint4*)x, (uint4*)residual, (const uint4*)weight, (uint4*)y, eights,
                                          eps);
}
