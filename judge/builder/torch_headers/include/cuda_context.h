// For ATen/cuda/CUDAContext.h.
#pragma once

#include <kerneljudge/cuda_stream.h>

#ifdef KERNELJUDGE_CUBLAS
#include <cublasLt.h>
#include <cublas_v2.h>
#endif

namespace at::cuda {

#pragma from_torch ATen/cuda/CUDAContextLight.h getCurrentDeviceProperties getDeviceProperties

#ifdef KERNELJUDGE_CUBLAS
#pragma from_torch ATen/cuda/CUDAContextLight.h getCurrentCUDABlasHandle getCurrentCUDABlasLtHandle
#endif

}  // namespace at::cuda

#pragma from_torch ATen/cuda/Exceptions.h AT_CUDA_CHECK
