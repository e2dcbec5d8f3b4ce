// A launch: its settings, a card's limits on them, and its blocks in order.
#include <unwind.h>

#include <map>
#include <vector>

#include "state.h"

namespace kerneljudge::emulated {

uint3 thread_index, block_index;
dim3 block_size, grid_size;

namespace {

struct Settings {
  dim3 grid, block;
  size_t shared_bytes;
  uintptr_t code;
};

// A stack, since working out a kernel's arguments may launch another.
std::vector<Settings> configured;
std::map<const void*, size_t> allowed_shared_bytes;
Settings current;
size_t static_shared_bytes, most_shared_bytes;
cudaError_t error;

void refuse(const char* kind, cudaError_t reason) {
  const dim3 grid = current.grid, block = current.block;
  doubt(kind, current.code, 0, "grid=(%u, %u, %u)\tthreads=(%u, %u, %u)\tbytes=%zu", grid.x, grid.y, grid.z, block.x,
        block.y, block.z, current.shared_bytes);
  error = reason;
}

bool within(dim3 size, dim3 most) { return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z; }

}  // namespace

cudaError_t& last_error() { return error; }

void configure(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t) {
  if (schedule.in_kernel) fault("lack", CALLER, 0, "feature=dynamic parallelism");
  configured.push_back({grid, block, shared_bytes, CALLER});
}

void allow_shared_bytes(const void* kernel, size_t bytes) { allowed_shared_bytes[kernel] = bytes; }

// A kernel's static shared memory is known only as it is used.
void use_static_shared(size_t bytes, uintptr_t code) {
  static_shared_bytes += bytes;
  if (static_shared_bytes > USUAL_SHARED_BYTES) fault("too_much_static", code, 0, "bytes=%zu", static_shared_bytes);
  if (static_shared_bytes + current.shared_bytes > most_shared_bytes)
    fault("too_much_shared", current.code, 0, "bytes=%zu", static_shared_bytes + current.shared_bytes);
}

void run_grid(void (*thread)(const void*), const void* arguments, size_t size, unsigned most_threads) {
  if (configured.empty() || schedule.in_kernel) fault("not_launched", CALLER, 0, "");
  current = configured.back();
  configured.pop_back();
  const dim3 grid = current.grid, block = current.block;
  const size_t threads = size_t(block.x) * block.y * block.z;
  if (!within(grid, {0x7fffffff, 65535, 65535}) || !within(block, {1024, 1024, 64}) || threads > MOST_THREADS)
    return refuse("bad_launch", cudaErrorInvalidConfiguration);
  if (threads > most_threads) return refuse("launch_bounds", cudaErrorInvalidValue);
  const auto allowed = allowed_shared_bytes.find(_Unwind_FindEnclosingFunction(__builtin_return_address(0)));
  const bool is_raised = allowed != allowed_shared_bytes.end();
  if (current.shared_bytes > (is_raised ? allowed->second : USUAL_SHARED_BYTES))
    return refuse("too_much_dynamic", cudaErrorInvalidValue);
  static_shared_bytes = 0, most_shared_bytes = is_raised ? MOST_SHARED_BYTES : USUAL_SHARED_BYTES;

  grid_size = grid, block_size = block;
  schedule.launch_start = ++schedule.now;
  begin_accesses(arguments, size, current.shared_bytes);
  schedule.in_kernel = true;
  for (unsigned z = 0; z < grid.z; ++z)
    for (unsigned y = 0; y < grid.y; ++y)
      for (unsigned x = 0; x < grid.x; ++x) {
        block_index = {x, y, z};
        wipe_shared_memory();
        run_block(thread, arguments, block);
      }
  schedule.in_kernel = false;
  forget_regions();
}

}  // namespace kerneljudge::emulated
