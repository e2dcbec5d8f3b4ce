// For c10/cuda/CUDAException.h.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <kerneljudge/arguments.h>

namespace c10::cuda {
void c10_cuda_check_implementation(int32_t error, const char* file, const char* function, uint32_t line, bool);
}

#define C10_CUDA_CHECK(expression)                                                                  \
  do {                                                                                              \
    const cudaError_t __err = expression;                                                           \
    ::c10::cuda::c10_cuda_check_implementation(int32_t(__err), __FILE__, __func__, __LINE__, true); \
  } while (0)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
