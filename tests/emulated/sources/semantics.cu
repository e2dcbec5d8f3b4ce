// Asserts what CUDA does. A card must accept it too.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>
#include <math_constants.h>
#include <mma.h>

#include <cassert>
#include <cstdint>
#include <stdexcept>
#include <string>

#define N 16
#define EXPECT(condition) \
  if (!(condition)) throw std::runtime_error("line " + std::to_string(__LINE__))
#define LAUNCH(kernel, ...) kernel<<<1, 64>>>(__VA_ARGS__)

namespace cg = cooperative_groups;
using namespace nvcuda;

__constant__ float factors[2];
__constant__ int primes[] = {2, 3, 5};
__device__ unsigned long long visits;
__device__ int counters[8];
extern __shared__ __align__(16) unsigned char everywhere[];

__global__ void indices() {
  const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  atomicAdd(&visits, block * 60 + thread);
  // A warp is 32 threads in this order, and the last one is short.
  assert(__shfl_sync(thread < 32 ? ~0u : 0x0fffffff, thread, 0) == thread / 32 * 32);
}

__global__ void warps() {
  const int lane = threadIdx.x % warpSize;
  assert(__shfl_down_sync(~0u, lane, 3, 8) == (lane % 8 < 5 ? lane + 3 : lane));
  assert(__shfl_up_sync(~0u, lane, 3, 8) == (lane % 8 < 3 ? lane : lane - 3));
  assert(__shfl_sync(~0u, double(lane), 9, 8) == lane / 8 * 8 + 1);
  assert(__shfl_sync(~0u, lane, lane - 1) == (lane + 31) % 32);
  assert(__shfl_xor_sync(~0u, int64_t(lane) << 40, 8, 8) >> 40 == (lane & 8 ? lane - 8 : lane));
  assert(__ballot_sync(~0u, lane % 4 == 0) == 0x11111111);
  assert(__any_sync(~0u, lane == 7) && !__all_sync(~0u, lane != 7));
  assert(__match_any_sync(~0u, lane / 16) == (lane < 16 ? 0xffffu : 0xffff0000));
#if __CUDA_ARCH__ >= 800
  assert(__reduce_add_sync(~0u, lane) == 496 && __reduce_min_sync(~0u, -lane) == -31);
#endif
  if (lane < 16) assert(__shfl_xor_sync(0xffff, lane, 1) == (lane ^ 1));
  else assert(__ballot_sync(0xffff0000, 1) == 0xffff0000);
  assert(__syncthreads_count(lane < 5) == 10 && __syncthreads_or(threadIdx.x == 63) && !__syncthreads_and(lane));
}

__device__ __forceinline__ void last_steps(volatile int* sums, int t) {
  for (int step = 32; step; step /= 2) sums[t] += sums[t + step];
}

template <typename T, int SIZE>
__global__ void shared_memory(const T* __restrict__ unused, T scale = 2) {
  struct Pair { T a, b; };
  static __shared__ __align__(16) T tile[2][SIZE], total;
  __shared__ Pair pairs[SIZE];
  __shared__ int sums[SIZE];
  extern __shared__ int words[];
  const int t = threadIdx.x;
  const auto at = [=](int i) { return tile[1][i]; };
  tile[1][t] = t * scale, pairs[t] = {1, T(t)}, sums[t] = t, words[t] = t;
  if (t == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, pairs[t].a);
  assert(at(SIZE - 1 - t) == (SIZE - 1 - t) * scale && everywhere[4 * (t ^ 32)] == (t ^ 32));
  if (t < 32) last_steps(sums, t);
  __syncthreads();
  assert(total == SIZE && sums[0] == SIZE * (SIZE - 1) / 2);
}

__global__ void atomics() {
  const int t = threadIdx.x;
  atomicMax(&counters[0], t), atomicMin(&counters[1], -t), atomicOr(&counters[2], 1 << t % 8), atomicSub(&counters[3], 2);
  atomicInc((unsigned*)&counters[4], 9);
  for (bool done = false; !done;)
    if (atomicCAS(&counters[5], 0, 1) == 0) {
      *(volatile int*)&counters[6] += 1;
      __threadfence();
      atomicExch(&counters[5], 0);
      done = true;
    }
}

__global__ void numbers(float one) {
  assert(factors[1] == 7 && primes[2] == 5);
  assert(__half_as_ushort(__float2half(one / 3)) == 0x3555 && __half_as_ushort(__float2half_ru(one / 3)) == 0x3556);
  assert(__half_as_ushort(__float2half(65520 * one)) == 0x7c00 && __half_as_ushort(__float2half_rz(1e9f * one)) == 0x7bff);
  assert(__half2float(__float2half(0x1.8p-24f * one)) == 0x1p-23f && __hisnan(__float2half(CUDART_NAN_F * one)));
  assert(__bfloat162float(__float2bfloat16(257 * one)) == 256 && __bfloat162float(__float2bfloat16(259 * one)) == 260);
  const half big = 2048 * one;
  const double wide = big;
  assert(float(big + half(1)) == 2048 && wide == 2048 && big > half(3.f));
  const float2 pair = __half22float2(__hfma2(__floats2half2_rn(one, 2), __float2half2_rn(3), __half2half2(big)));
  assert(pair.x == 2052 && pair.y == 2054);
  assert(__float2int_rn(2.5f * one) == 2 && __float2int_rd(-0.5f * one) == -1 && __float2uint_rz(-3 * one) == 0);
  assert(__float2int_rz(1e20f * one) == INT32_MAX && __fadd_ru(one, 1e-10f) > 1 && __fadd_rn(one, 1e-10f) == 1);
  assert(max(CUDART_NAN_F * one, 2.f) == 2 && min(-1, 1u) == 1 && __saturatef(3 * one) == 1);
  assert(fabsf(rsqrtf(4 * one) - 0.5f) + fabsf(__expf(one) - 2.7182818f) + fabsf(__powf(2, 3 * one) - 8) < 1e-5f);
  assert(__popc(0xf0f) == 8 && __clz(0) == 32 && __ffs(8) == 4 && __brev(1) == 1u << 31 && __umulhi(~0u, 4) == 3);
  assert(__byte_perm(0x33221100, 0x77665544, 0x7150) == 0x77115500 && __dp4a(0x01ff0203, 0x01020304, 1) == 18);
  static_assert(alignof(float4) == 16 && alignof(float3) == 4 && alignof(uchar4) == 4 && alignof(double2) == 16);
}

__global__ void groups(const float* x) {
  __shared__ __align__(16) float staged[256];
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
  const int rank = tile.thread_rank();
  assert(rank == threadIdx.x % 8 && tile.meta_group_rank() == threadIdx.x / 8 && tile.meta_group_size() == 8);
  assert(cg::reduce(tile, rank, cg::plus<int>()) == 28 && cg::reduce(tile, rank, cg::greater<int>()) == 7);
  assert(cg::exclusive_scan(tile, 1) == rank && tile.shfl_down(rank, 6) == (rank < 2 ? rank + 6 : rank));
  assert(tile.ballot(rank < 2) == 3 && cg::this_grid().thread_rank() == threadIdx.x);
  if (threadIdx.x % 4 == 1) {
    const cg::coalesced_group active = cg::coalesced_threads();
    assert(active.size() == 8 && active.shfl(threadIdx.x, 1) % 32 == 5);
  }
  __pipeline_memcpy_async(&staged[4 * threadIdx.x], x + 4 * threadIdx.x, 16);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  block.sync();
  assert(staged[255 - threadIdx.x] == x[255 - threadIdx.x]);
}

template <int ROWS, int COLUMNS>
__global__ void tensor_cores() {
  __shared__ __align__(32) half a[ROWS][N], b[COLUMNS][N];
  __shared__ __align__(32) float c[ROWS][COLUMNS];
  for (int i = threadIdx.x; i < ROWS * N; i += 32) a[i / N][i % N] = i % 7;
  for (int i = threadIdx.x; i < COLUMNS * N; i += 32) b[i / N][i % N] = i % 5;
  __syncwarp();
  wmma::fragment<wmma::matrix_a, ROWS, COLUMNS, N, half, wmma::row_major> of_a;
  wmma::fragment<wmma::matrix_b, ROWS, COLUMNS, N, half, wmma::col_major> of_b;
  wmma::fragment<wmma::accumulator, ROWS, COLUMNS, N, float> sums;
  wmma::fill_fragment(sums, 1);
  wmma::load_matrix_sync(of_a, a[0], N);
  wmma::load_matrix_sync(of_b, b[0], N);
  wmma::mma_sync(sums, of_a, of_b, sums);
  for (int i = 0; i < sums.num_elements; ++i) sums.x[i] *= 2;
  wmma::store_matrix_sync(c[0], sums, COLUMNS, wmma::mem_row_major);
  __syncwarp();
  for (int i = threadIdx.x; i < ROWS * COLUMNS; i += 32) {
    int sum = 1;
    for (int k = 0; k < N; ++k) sum += (i / COLUMNS * N + k) % 7 * ((i % COLUMNS * N + k) % 5);
    assert(c[i / COLUMNS][i % COLUMNS] == 2 * sum);
  }
  if (ROWS == 16) assert(sums.x[7] == c[threadIdx.x / 4 + 8][threadIdx.x % 4 * 2 + 9]);
}

namespace last {
void __global__ negate(const float4* x, float4* y, int n) {
  extern __shared__ float4 far[];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float4 v = far[4000 + threadIdx.x] = __ldg(x + i);
  y[i] = make_float4(-v.x, -v.y, -v.z, -far[4000 + threadIdx.x].w);
}
}  // namespace last

void solve(const float* x, float* y, int n, int) {
  const float host_factors[] = {6, 7};
  const int zeros[8] = {};
  unsigned long long visited = 0;
  cudaMemcpyToSymbol(factors, host_factors, sizeof host_factors);
  cudaMemcpyToSymbol(visits, &visited, sizeof visited);
  cudaMemcpyToSymbol(counters, zeros, sizeof zeros);

  indices<<<dim3(2, 3, 4), dim3(5, 4, 3)>>>();
  cudaMemcpyFromSymbol(&visited, visits, sizeof visited);
  EXPECT(visited == 1440 * 1439 / 2);
  if (n) LAUNCH(warps);
  else warps<<<1, 1>>>();
  shared_memory<float, (128 >> 1)><<<1, 64,
                                     64 * sizeof(int)>>>(NULL);
  void (*const chosen[])(const int*, int) = {shared_memory<int, 64>};
  chosen[0]<<<1, 64, 256>>>(0, 3);
  LAUNCH(atomics);
  int counted[8];
  cudaMemcpyFromSymbol(counted, counters, sizeof counted);
  EXPECT(counted[0] == 63 && counted[1] == -63 && counted[2] == 255 && counted[3] == -128 && counted[4] == 4 && counted[6] == 64);
  ::numbers<<<1, 1>>>(1);
  LAUNCH(groups, x);
  tensor_cores<16, 16><<<1, 32>>>();
  tensor_cores<32, 8><<<1, 32>>>();
  tensor_cores<8, 32><<<1, 32>>>();
  EXPECT(cudaDeviceSynchronize() == cudaSuccess);

  warps<<<dim3(1, 65536), 64>>>();
  EXPECT(cudaPeekAtLastError() != cudaSuccess && cudaGetLastError() != cudaSuccess && cudaGetLastError() == cudaSuccess);
  warps<<<1, dim3(1, 1, 65)>>>();
  EXPECT(cudaGetLastError() != cudaSuccess);
  float on_host[4];
  EXPECT(cudaMemset(on_host, 0, sizeof on_host) == cudaErrorInvalidValue && cudaGetLastError() == cudaErrorInvalidValue);

  float4* copy;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMalloc(&copy, n * sizeof(float));
  cudaMemcpy(copy, host_factors, sizeof(float), cudaMemcpyHostToDevice);
  cudaMemset(copy, 0, sizeof(short));
  cudaMemcpy(on_host, copy, sizeof(float), cudaMemcpyDeviceToHost);
  EXPECT(on_host[0] == 6);
  cudaMemcpyAsync(copy, x, n * sizeof(float), cudaMemcpyDeviceToDevice, stream);
  cudaFuncSetAttribute(last::negate, cudaFuncAttributeMaxDynamicSharedMemorySize, 65536);
  last::negate<<<4, 64, 65536, stream>>>(copy, reinterpret_cast<float4*>(y), n / 4);
  cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);
  cudaFree(copy);
}
