// Each `case` is one test. Its comment has the emulator's verdict, a card's verdict if that is certain, and words of the
// message. `<- N` marks the line that test N must name.
#include <cassert>

#define I (blockIdx.x * blockDim.x + threadIdx.x)
#define T threadIdx.x

__device__ float sink;

__global__ void negate(const float* x, float* y, int n) {
  if (I < n) y[I] = -x[I];
}
__global__ void writes_one_past(const float* x, float* y, int n) {
  if (I <= n) y[I] = I < n ? -x[I] : 0;  // <- 0
}
__global__ void reads_one_before(const float* x) {
  sink = x[int(T) - 1];  // <- 1
}
__global__ void overruns_shared() {
  __shared__ float tile[64], beside[64];
  beside[T] = 0;
  tile[T + 1] = T;  // <- 2
  __syncthreads();
  sink = tile[1] + beside[1];
}
__global__ void overruns_dynamic() {
  extern __shared__ float tile[];
  tile[T] = T;  // <- 3
  __syncthreads();
  sink = tile[1];
}
__global__ void skips_barrier(int n) {
  if (T < n) {
    __syncthreads();  // <- 4
  }
}
__global__ void two_barriers() {
  if (T < 32) {
    __syncthreads();  // <- 5
    sink = 1;
  } else {
    sink = 2;
    __syncthreads();
  }
}
__global__ void reads_too_early(const float* x) {
  __shared__ float first;
  if (T == 0) first = x[0];
  sink = first;  // <- 6
}
__global__ void writes_too_early(const float* x) {
  __shared__ float tile[64];
  float sum = 0;
  for (int round = 0; round < 2; ++round) {
    tile[T] = x[round * 64 + T];
    __syncthreads();
    sum += tile[T % 32];  // <- 7
    if (T >= 32) sum += tile[0];
  }
  sink = sum;
}
__global__ void loses_updates(float* y) {
  y[0] += 1;  // <- 8
}
__global__ void misaligned(const float* x) {
  const float4 v = *reinterpret_cast<const float4*>(x + 1);  // <- 9
  sink = v.x + v.y + v.z + v.w;
}
__global__ void reads(const float* from) {
  sink = from[T];  // <- 10 <- 11
}
__global__ void __launch_bounds__(128) bounded(const float* x, float* y, int n) {
  if (I < n) y[I] = -x[I];
}
__global__ void with_dynamic(const float* x, float* y, int n) {
  extern __shared__ float tile[];
  if (I < n) tile[T] = x[I], y[I] = -tile[T];
}
__global__ void asserts(int n) {
  assert(T < n);  // <- 18
}
__global__ void uses_ptx() {
  int lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));  // <- 19
  sink = lane;
}
__global__ void waits_for_last_block(volatile int* flag) {
  if (blockIdx.x == 1) *flag = 1;
  while (!*flag) {}  // <- 20
}
__global__ void reverses_without_syncwarp(const float* x, float* y, int n) {
  __shared__ float tile[32];
  tile[31 - T] = I < n ? x[I] : 0;
  __syncwarp();
  const float own = tile[31 - T], other = tile[T];
  __syncwarp();
  tile[T] = own + other * 0;
  const float back = tile[(T + n / 1000) % 32];  // <- 21
  const float mine = __shfl_sync(~0u, back, (T + 31) % 32);
  if (I < n) y[I] = -mine;
}
__global__ void shifts_by_32(const float* x, float* y, int n, int bits) {
  const unsigned all = (1u << bits) - 1;  // <- 22
  if (I < n) y[I] = -x[I] * __popc(all) / 32;
}
__global__ void returns_early(const float* x, float* y, int n) {
  __shared__ float tile[256];
  if (I >= n) return;
  tile[T] = x[I];
  __syncthreads();
  y[I] = -tile[T];
}
__global__ void all_write_the_same(const float* x, float* y, int n) {
  __shared__ float sign[2];
  sign[n % 2] = -1;
  asm volatile("" ::: "memory");
  if (I < n) y[I] = sign[n / 500 % 2] * x[I];
}
__global__ void reads_unwritten(const float* x, float* y, int n) {
  __shared__ float tile[256];
  if (T % 2 && I < n) tile[T] = x[I];
  __syncthreads();
  if (I < n) y[I] = -tile[T];  // <- 25
}
__global__ void overruns_local(const float* x, float* y, int n) {
  float own[4];
  for (int i = 0; i < 4; ++i) own[i] = i;
  if (I < n) y[I] = own[n / 250];  // <- 26
}
__global__ void reads_other_block(const float* x, float* y, int n) {
  if (I < n) y[I] = x[I];  // <- 27
  if (I < n) sink = y[(I + 256) % n];
}
__global__ void counts_on_lockstep(const float* x, float* y, bool diverges) {
  __shared__ volatile float tile[32];
  if (diverges && T < 16) tile[T] = 0;
  tile[T] = x[T];  // <- 28
  y[T] = tile[T ^ 1];
}

void solve(const float* x, float* y, int n, int which) {
  float host[32] = {}, *own;
  cudaMalloc(&own, 128);
  cudaMemset(own, 0, 128);
  negate<<<4, 256>>>(x, y, n);
  switch (which) {
    case 0: writes_one_past<<<4, 256>>>(x, y, n); break;  // runtime_error accepted: Thread (232, 0, 0) of block (3, 0, 0) writes out of bounds: 4 bytes at offset 4000
    case 1: reads_one_before<<<1, 32>>>(x); break;  // runtime_error ?: reads out of bounds: 4 bytes at offset -4
    case 2: overruns_shared<<<1, 64>>>(); break;  // runtime_error accepted: offset 256 of the shared variable tile
    case 3: overruns_dynamic<<<1, 64, 64>>>(); break;  // runtime_error ?: dynamic shared memory, which has 64 bytes
    case 4: skips_barrier<<<1, 64>>>(40); break;  // runtime_error accepted: Only 40 of the block's 64 threads
    case 5: two_barriers<<<1, 64>>>(); break;  // runtime_error accepted: others wait at the one at line 43
    case 6: reads_too_early<<<1, 64>>>(x); break;  // wrong_answer accepted: A __syncthreads() is missing. This line and line 48
    case 7: writes_too_early<<<1, 64>>>(x); break;  // wrong_answer accepted: A __syncthreads() is missing. This line and line 55
    case 8: loses_updates<<<2, 1>>>(own); break;  // wrong_answer accepted: updates are lost
    case 9: misaligned<<<1, 1>>>(x); break;  // runtime_error runtime_error: a multiple of 16 bytes
    case 10: reads<<<1, 32>>>(host); break;  // runtime_error ?: is host memory
    case 11: cudaFree(own); reads<<<1, 32>>>(own); return;  // runtime_error ?: has been freed
    case 12: y[0] = 0; break;  // runtime_error runtime_error: Host code writes device memory <- 12
    case 13: negate<<<1, 1025>>>(x, y, n); break;  // runtime_error runtime_error: (1025, 1, 1) threads is invalid <- 13
    case 14: negate<<<0, 32>>>(x, y, n); break;  // runtime_error runtime_error: No size may be 0 <- 14
    case 15: bounded<<<4, 256>>>(x, y, n); break;  // runtime_error runtime_error: __launch_bounds__ <- 15
    case 16: with_dynamic<<<4, 256, 49153>>>(x, y, n); break;  // runtime_error runtime_error: cudaFuncSetAttribute <- 16
    case 17: cudaMemset(y, 0, 4 * n + 4); break;  // runtime_error ?: Host code writes out of bounds: 4004 bytes <- 17
    case 18: asserts<<<1, 32>>>(31); break;  // runtime_error runtime_error: Thread (31, 0, 0) of block (0, 0, 0) stopped at
    case 19: uses_ptx<<<1, 32>>>(); break;  // judge_error accepted: does not support inline PTX
    case 20: waits_for_last_block<<<2, 1>>>((int*)own); break;  // judge_error accepted: waits for a later block
    case 21: reverses_without_syncwarp<<<32, 32>>>(x, y, n); break;  // wrong_answer ?: Add a __syncwarp()
    case 22: shifts_by_32<<<4, 256>>>(x, y, n, 32); break;  // judge_error accepted: a shift by the width
    case 23: returns_early<<<4, 256>>>(x, y, n); break;  // accepted accepted: were right
    case 24: all_write_the_same<<<4, 256>>>(x, y, n); break;  // accepted accepted: were right
    case 25: reads_unwritten<<<4, 256>>>(x, y, n); break;  // wrong_answer wrong_answer: where no thread has written yet
    case 26: overruns_local<<<4, 256>>>(x, y, n); break;  // wrong_answer ?: indexes an array out of bounds
    case 27: reads_other_block<<<4, 256>>>(x, y, n); break;  // wrong_answer wrong_answer: the same global memory
    case 28: counts_on_lockstep<<<1, 32>>>(x, y, true); break;  // judge_error wrong_answer: volatile memory in step
    case 29: counts_on_lockstep<<<1, 32>>>(x, y, false); break;  // wrong_answer wrong_answer: are wrong
  }
  cudaFree(own);
}
