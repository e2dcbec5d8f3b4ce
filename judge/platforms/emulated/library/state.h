// What the library's files share.
//
// Each thread of a block is a fiber. They take turns on one core, and blocks run one after the other. g++ compiles a
// submission with -fsanitize=thread, which only puts a call before each load and store. This library answers those
// calls in place of ThreadSanitizer, and checks bounds and races by CUDA's rules.
#pragma once

#include <stdint.h>

#include <emulated/library.h>

#define CALLER uintptr_t(__builtin_return_address(0))

namespace kerneljudge::emulated {
// Compiled code knows these as threadIdx, blockIdx, blockDim and gridDim.
extern uint3 thread_index asm("kerneljudge_thread_index"), block_index asm("kerneljudge_block_index");
extern dim3 block_size asm("kerneljudge_block_size"), grid_size asm("kerneljudge_grid_size");
}  // namespace kerneljudge::emulated

#pragma GCC visibility push(hidden)
namespace kerneljudge::emulated {

// It moves on at each event that orders accesses.
using Time = uint64_t;

struct Schedule {
  bool in_kernel;
  // In its block.
  unsigned thread;
  Time now = 1, launch_start, block_start, last_barrier, last_fence, last_atomic;
  // When all lanes of a warp last met, and when each thread last met each lane of its warp.
  Time warp_met[MOST_THREADS / WARP], lanes_met[MOST_THREADS][WARP];
};
extern Schedule schedule;

struct __attribute__((packed)) Access {
  uint64_t time : 46, thread : 10, bytes : 4;
  // Of a write, that it was atomic. Of a read, that it raced with the write.
  uint64_t marked : 1;
  // The low half of the instruction's address.
  uint32_t code;
};

// The history of four bytes.
struct Cell {
  Access write, read;
};

enum class Kind { Device, Tensor, Managed, Shared, Unchecked };

struct Region {
  uintptr_t start;
  size_t size, margin;
  Kind kind;
  const char* name = "";
  bool freed = false;
  // The last launch that used it, if it is shared, or else that wrote to it.
  Time launch = 0;
  Cell* cells = nullptr;
};

enum class Use { Read, Write, VolatileRead, VolatileWrite, Atomic, Accumulate };

// regions.cpp
// The one that holds the address, or has it in its margin.
Region* region_near(uintptr_t address);
void add_region(Region* region);
// The part of a loaded library that holds the address, such as its __device__ variables. Its size is 0 if none does.
Region static_data_at(uintptr_t address);
extern bool tensors_on_device;

// accesses.cpp
void begin_accesses(const void* arguments, size_t size, size_t dynamic_bytes);
void wipe_shared_memory();
void forget_regions();
bool is_on_a_stack(uintptr_t address);
constexpr size_t STACK_BYTES = (1 << 20) + 4096 + 192;
extern char* stacks;

// races.cpp
void record(Region& region, uintptr_t address, size_t size, Use use, uintptr_t code);
// Before another thread runs.
void settle_races();

// threads.cpp
void run_block(void (*body)(const void*), const void* arguments, dim3 size);
// A thread looks at memory that another may change.
void poll(uintptr_t address, uintptr_t code);
void note_progress();

// launches.cpp
void use_static_shared(size_t bytes, uintptr_t code);

// reports.cpp. `other_code` may be 0. The details are `name=value`, with a tab between them.
[[noreturn]] void fault(const char* kind, uintptr_t code, uintptr_t other_code, const char* details, ...);
// For what matters only if the answer turns out wrong. Each kind is reported once.
void doubt(const char* kind, uintptr_t code, uintptr_t other_code, const char* details, ...);
void catch_crashes();

}  // namespace kerneljudge::emulated
#pragma GCC visibility pop
