// CUDA's keywords and built-in variables, and what the translator turns kernels and shared variables into.
#pragma once

#include <emulated/library.h>

// The translator acts on __global__, __device__, __host__, __shared__ and __launch_bounds__, and takes them out.
#define __global__ __global__
#define __device__ __device__
#define __host__ __host__
#define __shared__ __shared__
#define __constant__
#define __managed__
#define __grid_constant__
#define __maxnreg__(...)
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(...) ((void)0)

// Constant for each thread, which is all that compiled code can tell.
extern const uint3 threadIdx asm("kerneljudge_thread_index"), blockIdx asm("kerneljudge_block_index");
extern const dim3 blockDim asm("kerneljudge_block_size"), gridDim asm("kerneljudge_grid_size");
constexpr int warpSize = 32;

namespace kerneljudge::emulated {

// A kernel's body is a lambda that holds its arguments, and each thread runs a copy of it.
template <typename Body>
KERNELJUDGE_INLINE void launch(const Body& body, unsigned most_threads = MOST_THREADS, unsigned = 0, unsigned = 0) {
  const auto thread = [](const void* shared_body) {
    Body own = *static_cast<const Body*>(shared_body);
    own();
  };
  run_grid(thread, &body, sizeof body, most_threads);
}

template <typename T>
struct alignas(1024) Shared {
  char before[SHARED_MARGIN];
  T value;
  char after[SHARED_MARGIN];
};

template <typename To, typename From>
KERNELJUDGE_INLINE To same_bits(const From& from) {
  To to{};
  __builtin_memcpy((void*)&to, (const void*)&from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

#ifdef KERNELJUDGE_PLAIN_FILE
static const bool tensors_are_on_device = keep_tensors_on_device();
#endif

}  // namespace kerneljudge::emulated

namespace kerneljudge_ = kerneljudge::emulated;
