// One block for each row. Each thread finds the maximum of its group of values. The k groups with the largest maxima
// hold the answer, so only those are read again.
#include <cuda_bf16.h>

#include <cstdint>

// A group is up to this many loads of eight values.
constexpr int LOADS = 16, GROUP = 8 * LOADS, MOST_K = 64;

struct alignas(16) Eight {
  __nv_bfloat162 pairs[4];
};

// An integer that is ordered as the values are.
__device__ unsigned key_of(__nv_bfloat16 value) {
  const unsigned bits = __bfloat16_as_ushort(value);
  return bits ^ (bits & 0x8000 ? 0xffff : 0x8000);
}

__device__ Eight load(const __nv_bfloat16* row, int eight) {
  const uint4 bits = reinterpret_cast<const uint4*>(row)[eight];
  return reinterpret_cast<const Eight&>(bits);
}

template <int THREADS>
__global__ void __launch_bounds__(THREADS)
    top_k(const __nv_bfloat16* __restrict__ x, __nv_bfloat16* __restrict__ values, int64_t* __restrict__ indices,
          int width, int k) {
  // A candidate has its key in the upper 16 bits, and its place among the chosen groups' values in the lower.
  __shared__ unsigned candidates[MOST_K * GROUP];
  __shared__ int groups[MOST_K], group_count, candidate_count;
  x += int64_t(blockIdx.x) * width;
  const int eights = width / 8;
  if (threadIdx.x == 0) group_count = candidate_count = 0;

  unsigned top = 0;
  if (threadIdx.x < eights) {
    __nv_bfloat162 most = __float2bfloat162_rn(-INFINITY);
#pragma unroll 4
    for (int i = threadIdx.x; i < eights; i += THREADS) {
      const Eight each = load(x, i);
      most = __hmax2(most, __hmax2(__hmax2(each.pairs[0], each.pairs[1]), __hmax2(each.pairs[2], each.pairs[3])));
    }
    top = max(key_of(most.x), key_of(most.y));
  }

  // The k-th largest maximum, bit by bit. Groups that only tie with it fill the places that are left.
  unsigned threshold = 0;
  for (unsigned bit = 0x8000; bit; bit /= 2)
    if (__syncthreads_count(top >= (threshold | bit)) >= k) threshold |= bit;
  if (top > threshold) groups[atomicAdd(&group_count, 1)] = threadIdx.x;
  __syncthreads();
  if (top == threshold)
    if (const int place = atomicAdd(&group_count, 1); place < k) groups[place] = threadIdx.x;
  __syncthreads();

  const auto eight_at = [&](int place) { return place % LOADS * THREADS + groups[place / LOADS]; };
  for (int place = threadIdx.x; place < k * LOADS; place += THREADS) {
    if (eight_at(place) >= eights) continue;
    const Eight each = load(x, eight_at(place));
#pragma unroll
    for (int j = 0; j < 8; ++j) {
      const unsigned key = key_of(j % 2 ? each.pairs[j / 2].y : each.pairs[j / 2].x);
      if (key >= threshold) candidates[atomicAdd(&candidate_count, 1)] = key << 16 | (8 * place + j);
    }
  }
  __syncthreads();

  // There are seldom many more than k, so each can count those that go before it.
  for (int i = threadIdx.x; i < candidate_count; i += THREADS) {
    const unsigned own = candidates[i], place = own & 0xffff;
    int rank = 0;
    for (int other = 0; other < candidate_count; ++other) rank += candidates[other] > own;
    if (rank >= k) continue;
    const int index = 8 * eight_at(place / 8) + place % 8;
    values[int64_t(blockIdx.x) * k + rank] = x[index];
    indices[int64_t(blockIdx.x) * k + rank] = index;
  }
}

void solve(const __nv_bfloat16* x, __nv_bfloat16* values, int64_t* indices, int rows, int width, int k) {
  if (width <= 256 * GROUP) top_k<256><<<rows, 256>>>(x, values, indices, width, k);
  else top_k<1024><<<rows, 1024>>>(x, values, indices, width, k);
}
