// For c10/cuda/CUDAStream.h.
#pragma once

#include <kerneljudge/cuda_check.h>

namespace c10::cuda {

#pragma from_torch c10/cuda/CUDAFunctions.h current_device device_synchronize

class CUDAStream {
 public:
  CUDAStream() = delete;
#pragma from_torch c10/cuda/CUDAStream.h stream
  operator cudaStream_t() const { return stream(); }
  DeviceIndex device_index() const { return device_.index(); }

 private:
  Device device_;
  int64_t id_;
};

#pragma from_torch c10/cuda/CUDAStream.h getCurrentCUDAStream getDefaultCUDAStream

}  // namespace c10::cuda
