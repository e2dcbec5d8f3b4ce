// For c10/cuda/CUDAStream.h.
#pragma once

#include <kerneljudge/cuda_check.h>

namespace c10::cuda {

DeviceIndex current_device();
void device_synchronize();

class CUDAStream {
 public:
  CUDAStream() = delete;
  cudaStream_t stream() const;
  operator cudaStream_t() const { return stream(); }
  DeviceIndex device_index() const { return device_.index(); }

 private:
  Device device_;
  int64_t id_;
};

CUDAStream getCurrentCUDAStream(DeviceIndex device = -1);
CUDAStream getDefaultCUDAStream(DeviceIndex device = -1);

}  // namespace c10::cuda
