// The memory that kernels may use. Each allocation has an unused margin on both sides, which costs only addresses.
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include <deque>
#include <map>
#include <mutex>

#include "state.h"

namespace kerneljudge::emulated {
namespace {

constexpr size_t MARGIN = 1 << 20, REMEMBERED_AFTER_FREE = 64;
// As a float or a half, it is a NaN.
constexpr int POISON = 0xff;

// Torch allocates from several threads, and frees while the process exits.
std::mutex lock;
// By the end of their margin.
auto& regions = *new std::map<uintptr_t, Region*>;
auto& freed = *new std::deque<Region*>;

uintptr_t end_of(const Region& region) { return region.start + region.size + region.margin; }

}  // namespace

bool tensors_on_device;

bool keep_tensors_on_device() { return tensors_on_device = true; }

Region* region_near(uintptr_t address) {
  const std::lock_guard guard(lock);
  const auto next = regions.upper_bound(address);
  return next != regions.end() && address >= next->second->start - next->second->margin ? next->second : nullptr;
}

void add_region(Region* region) {
  const std::lock_guard guard(lock);
  regions[end_of(*region)] = region;
}

Region static_data_at(uintptr_t address) {
  Region found = {address, 0, 0, Kind::Unchecked};
  const auto search = [](dl_phdr_info* library, size_t, void* result) {
    Region& found = *static_cast<Region*>(result);
    for (const auto* part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; ++part)
      if (const uintptr_t start = library->dlpi_addr + part->p_vaddr; part->p_type == PT_LOAD && found.start - start < part->p_memsz)
        return found.start = start, found.size = part->p_memsz, 1;
    return 0;
  };
  if (!dl_iterate_phdr(search, &found)) return found;
  // Less the shared variables, which lie in the same part.
  const std::lock_guard guard(lock);
  uintptr_t end = found.start + found.size;
  auto next = regions.upper_bound(address);
  if (next != regions.end()) end = std::min(end, next->second->start - next->second->margin);
  if (next != regions.begin()) found.start = std::max(found.start, (--next)->first);
  found.size = end - found.start;
  return found;
}

void* allocate(size_t bytes, Memory kind) {
  if (bytes > MEMORY_BYTES) return nullptr;
  void* whole = mmap(nullptr, bytes + 2 * MARGIN, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (whole == MAP_FAILED) return nullptr;
  add_region(new Region{uintptr_t(whole) + MARGIN, bytes, MARGIN, Kind(kind)});
  return memset(static_cast<char*>(whole) + MARGIN, POISON, bytes);
}

bool release(void* address) {
  Region* region = region_near(uintptr_t(address));
  if (!region || region->start != uintptr_t(address) || region->freed) return false;
  const std::lock_guard guard(lock);
  region->freed = true;
  madvise(address, region->size, MADV_DONTNEED);
  free(region->cells);
  freed.push_back(region);
  if (freed.size() > REMEMBERED_AFTER_FREE) {
    const Region* oldest = freed.front();
    freed.pop_front();
    regions.erase(end_of(*oldest));
    munmap((void*)(oldest->start - MARGIN), oldest->size + 2 * MARGIN);
    delete oldest;
  }
  return true;
}

bool is_device_memory(const void* address) {
  return region_near(uintptr_t(address)) || static_data_at(uintptr_t(address)).size;
}

bool declare_shared(void* address, size_t bytes, const char* name) {
  add_region(new Region{uintptr_t(address), bytes, SHARED_MARGIN, Kind::Shared, name});
  forget_regions();
  return true;
}

}  // namespace kerneljudge::emulated
