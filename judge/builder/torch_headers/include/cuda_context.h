// For ATen/cuda/CUDAContext.h.
#pragma once

#include <kerneljudge/cuda_stream.h>

#ifdef KERNELJUDGE_CUBLAS
#include <cublasLt.h>
#include <cublas_v2.h>
#endif

namespace at::cuda {

cudaDeviceProp* getCurrentDeviceProperties();
cudaDeviceProp* getDeviceProperties(DeviceIndex device);

#ifdef KERNELJUDGE_CUBLAS
cublasHandle_t getCurrentCUDABlasHandle();
cublasLtHandle_t getCurrentCUDABlasLtHandle();
#endif

}  // namespace at::cuda

#define AT_CUDA_CHECK(expression) C10_CUDA_CHECK(expression)
