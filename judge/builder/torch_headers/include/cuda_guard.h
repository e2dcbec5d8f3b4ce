// For c10/cuda/CUDAGuard.h.
#pragma once

#include <kerneljudge/cuda_stream.h>

namespace c10::cuda {

#pragma from_torch c10/cuda/CUDAFunctions.h ExchangeDevice MaybeSetDevice

class CUDAGuard {
 public:
  explicit CUDAGuard(DeviceIndex index) : original_(index < 0 ? current_device() : ExchangeDevice(index)) {}
  explicit CUDAGuard(Device device) : CUDAGuard(cuda_index(device)) {}
  CUDAGuard(const CUDAGuard&) = delete;
  ~CUDAGuard() { MaybeSetDevice(original_); }

 private:
  static DeviceIndex cuda_index(Device device) {
    TORCH_CHECK(device.is_cuda(), "CUDAGuardImpl initialized with non-CUDA DeviceType: ", device.type());
    return device.index();
  }
  DeviceIndex original_;
};

class OptionalCUDAGuard {
 public:
  explicit OptionalCUDAGuard(std::optional<Device> device) {
    if (device) guard_.emplace(*device);
  }
  explicit OptionalCUDAGuard(std::optional<DeviceIndex> index) {
    if (index) guard_.emplace(*index);
  }

 private:
  std::optional<CUDAGuard> guard_;
};

}  // namespace c10::cuda
