// For c10/cuda/CUDAException.h.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <kerneljudge/arguments.h>

#pragma from_torch c10/cuda/CUDAException.h c10::cuda C10_CUDA_CHECK C10_CUDA_KERNEL_LAUNCH_CHECK
