// Torch takes the memory of its tensors from the emulator, which so knows where each one ends.
#include <c10/core/Allocator.h>

#include "state.h"

namespace kerneljudge::emulated {
namespace {

void release_tensor(void* address) { release(address); }

struct TensorAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    void* address = bytes ? emulated::allocate(bytes, Memory::Tensor) : nullptr;
    if (bytes && !address) throw std::bad_alloc();
    return {address, address, release_tensor, c10::Device(c10::DeviceType::CPU)};
  }
  c10::DeleterFnPtr raw_deleter() const override { return release_tensor; }
  void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }
};

}  // namespace

extern "C" void kerneljudge_take_over_tensors() { c10::SetAllocator(c10::DeviceType::CPU, new TensorAllocator, 255); }

}  // namespace kerneljudge::emulated
