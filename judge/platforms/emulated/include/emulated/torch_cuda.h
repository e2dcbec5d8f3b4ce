// Stands for torch's headers about streams, guards and checks, whichever of its other headers are in use.
#pragma once

#include <c10/util/Exception.h>
#include <cuda_runtime.h>

#define C10_CUDA_CHECK(expression)                                                    \
  do {                                                                                \
    const cudaError_t kerneljudge_error = expression;                                 \
    TORCH_CHECK(!kerneljudge_error, "CUDA error: ", cudaGetErrorString(kerneljudge_error)); \
  } while (0)
#define AT_CUDA_CHECK(expression) C10_CUDA_CHECK(expression)
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())

// An inner namespace, since a CUDA build of torch has functions of the same names.
namespace c10::cuda {
inline namespace emulated {

struct CUDAStream {
  cudaStream_t stream() const { return nullptr; }
  operator cudaStream_t() const { return nullptr; }
  int device_index() const { return 0; }
  void synchronize() const {}
};

struct CUDAGuard {
  template <typename... Where>
  explicit CUDAGuard(const Where&...) {}
  ~CUDAGuard() {}
};
using OptionalCUDAGuard = CUDAGuard;
using CUDAStreamGuard = CUDAGuard;

inline CUDAStream getCurrentCUDAStream(int = -1) { return {}; }
inline CUDAStream getDefaultCUDAStream(int = -1) { return {}; }
inline CUDAStream getStreamFromPool(bool = false, int = -1) { return {}; }
inline signed char current_device() { return 0; }
inline void set_device(int) {}
inline void device_synchronize() {}
inline bool is_available() { return true; }
inline int warp_size() { return 32; }
inline cudaDeviceProp* getDeviceProperties(int) {
  static cudaDeviceProp properties;
  return &properties;
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }

}  // namespace emulated
}  // namespace c10::cuda
