"""One block for each token. It reads q, k and v where they lie, so nothing is copied first."""

from reference import Model
from torch.utils.cpp_extension import load_inline

SOURCE = r"""
#include <cuda_bf16.h>
#include <torch/extension.h>

// Eight threads take one head. Each takes eight values of its lower half, and their partners in the upper half.
constexpr int LANES = 8, HEADS_AT_ONCE = 16;
// In units of eight values, as all offsets here are.
constexpr int HEAD = 2 * LANES;

struct alignas(16) Eight {
  __nv_bfloat162 pairs[4];
};

__device__ void rotate_head(const uint4* from, uint4* to, const float2* cosines, const float2* sines) {
  const uint4 low_bits = from[0], high_bits = from[LANES];
  Eight low = reinterpret_cast<const Eight&>(low_bits), high = reinterpret_cast<const Eight&>(high_bits);
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    const float2 a = __bfloat1622float2(low.pairs[j]), b = __bfloat1622float2(high.pairs[j]);
    const float2 c = cosines[j], s = sines[j];
    low.pairs[j] = __floats2bfloat162_rn(a.x * c.x - b.x * s.x, a.y * c.y - b.y * s.y);
    high.pairs[j] = __floats2bfloat162_rn(b.x * c.x + a.x * s.x, b.y * c.y + a.y * s.y);
  }
  to[0] = reinterpret_cast<const uint4&>(low);
  to[LANES] = reinterpret_cast<const uint4&>(high);
}

struct Slice {
  const uint4* data;
  int64_t stride;

  explicit Slice(const torch::Tensor& x) : data((const uint4*)x.data_ptr()), stride(x.stride(0) / 8) {}
  __device__ const uint4* head(int64_t token, int index) const { return data + token * stride + index * HEAD; }
};

__global__ void __launch_bounds__(LANES * HEADS_AT_ONCE)
    rope(Slice q, Slice k, Slice v, const int64_t* positions, const int64_t* slots, const float2* cos_sin,
         uint4* k_cache, uint4* v_cache, uint4* out, int heads, int kv_heads) {
  const int64_t token = blockIdx.x, slot = slots[token];
  const int lane = threadIdx.x;
  const float2* angles = cos_sin + positions[token] * 64 + 4 * lane;
  float2 cosines[4], sines[4];
#pragma unroll
  for (int j = 0; j < 4; ++j) cosines[j] = angles[j], sines[j] = angles[32 + j];

  for (int index = threadIdx.y; index < heads + 2 * kv_heads; index += HEADS_AT_ONCE) {
    if (index < heads) {
      rotate_head(q.head(token, index) + lane, out + (token * heads + index) * HEAD + lane, cosines, sines);
    } else if (const int key = index - heads; key < kv_heads) {
      rotate_head(k.head(token, key) + lane, k_cache + (slot * kv_heads + key) * HEAD + lane, cosines, sines);
    } else {
      const uint4* from = v.head(token, key - kv_heads) + lane;
      uint4* to = v_cache + (slot * kv_heads + key - kv_heads) * HEAD + lane;
      const uint4 low = from[0], high = from[LANES];
      to[0] = low, to[LANES] = high;
    }
  }
}

torch::Tensor run(torch::Tensor q, torch::Tensor k, torch::Tensor v, torch::Tensor positions, torch::Tensor slots,
                  torch::Tensor cos_sin, torch::Tensor k_cache, torch::Tensor v_cache) {
  auto out = torch::empty(q.sizes(), q.options());
  rope<<<q.size(0), dim3(LANES, HEADS_AT_ONCE)>>>(
      Slice(q), Slice(k), Slice(v), positions.data_ptr<int64_t>(), slots.data_ptr<int64_t>(),
      (const float2*)cos_sin.data_ptr(), (uint4*)k_cache.data_ptr(), (uint4*)v_cache.data_ptr(),
      (uint4*)out.data_ptr(), q.size(1), k.size(1));
  return out;
}
"""
PROTOTYPE = f"torch::Tensor run({', '.join(['torch::Tensor'] * 8)});"

extension = load_inline("rope", PROTOTYPE, SOURCE, functions=["run"], extra_cuda_cflags=["-O3"])


class ModelNew(Model):
    def forward(self, q, k, v, positions, slots, k_cache, v_cache):
        return extension.run(q, k, v, positions, slots, self.cos_sin, k_cache, v_cache)
