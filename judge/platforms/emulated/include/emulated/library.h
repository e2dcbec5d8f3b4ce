// What compiled CUDA code asks of the emulator's library. Most functions blame the line that called them, so the
// headers reach them only through code that is always inlined.
#pragma once

#include <stddef.h>

#define KERNELJUDGE_INLINE inline __attribute__((always_inline))

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

enum cudaError {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorInvalidDevice = 101,
  cudaErrorNotReady = 600,
  cudaErrorIllegalAddress = 700,
  cudaErrorLaunchOutOfResources = 701,
  cudaErrorLaunchFailure = 719,
  cudaErrorNotSupported = 801,
  cudaErrorUnknown = 999,
};
using cudaError_t = cudaError;
using cudaStream_t = struct CUstream_st*;

namespace kerneljudge::emulated {

using Bits = unsigned long long;

// The limits of an H100.
constexpr unsigned WARP = 32, MOST_THREADS = 1024, MULTIPROCESSORS = 132, THREADS_PER_MULTIPROCESSOR = 2048;
constexpr size_t USUAL_SHARED_BYTES = 48 << 10, MOST_SHARED_BYTES = 227 << 10, MEMORY_BYTES = size_t(80) << 30;
// Unused bytes on each side of a shared variable, so that an access beside it lands in no other.
constexpr size_t SHARED_MARGIN = 64 << 10;

// Launches.
void configure(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t stream = nullptr);
void run_grid(void (*thread)(const void*), const void* arguments, size_t size, unsigned most_threads);
void allow_shared_bytes(const void* kernel, size_t bytes);
cudaError_t& last_error();

// Threads.
struct Votes {
  int yes, all;
};
unsigned lane();
// Unlike a `return`, this may not leave other threads at a barrier.
void reach_end_of_kernel();
Votes barrier(int line, bool vote);
void sync_warp(unsigned mask);
Bits shuffle(unsigned mask, Bits value, unsigned from_lane);
unsigned ballot(unsigned mask, bool vote);
// Gives the lanes that took part.
unsigned gather(unsigned mask, Bits value, Bits (&of_lane)[WARP]);
unsigned active_lanes(int line);
void pause();

// One lane's share of D = A B + C, for a whole warp. `sums` holds C, and gets D.
struct Product {
  int m, n, k;
  const double *a, *b;
  double* sums;
};
void multiply(Product& product);

struct Element {
  int row, column;
};
// Where a lane's element of a fragment lies. For 16 x 16 that is where it lies on a card.
constexpr Element element_of(int rows, int columns, int lane, int index) {
  if (rows % 8 || columns % 8) return {(index * 32 + lane) / columns, (index * 32 + lane) % columns};
  const int tile = index / 2, down = rows / 8;
  return {tile % down * 8 + lane / 4, tile / down * 8 + lane % 4 * 2 + index % 2};
}

// Memory.
enum class Memory { Device, Tensor, Managed };
void* allocate(size_t bytes, Memory kind);
bool release(void* address);
// The host's, which may touch any memory but not go past its end. Not inline: g++ would turn a short one into a plain
// store, and that would be taken for host code that writes device memory.
void copy_bytes(void* to, const void* from, size_t bytes);
void fill_bytes(void* to, int byte, size_t bytes);
bool is_device_memory(const void* address);
void check_alignment(const void* address, size_t alignment);
bool declare_shared(void* address, size_t bytes, const char* name);
// From now on, host code may not touch the memory of tensors.
bool keep_tensors_on_device();
extern char dynamic_shared[] asm("kerneljudge_dynamic_shared");
// No other thread runs between the two.
Bits begin_atomic(const void* address, size_t bytes);
void end_atomic(void* address, size_t bytes, Bits value, bool accumulates);
void fence();

// Numbers.
enum Rounding { rn, rz, rd, ru };
__attribute__((const)) unsigned short narrow(double value, int mantissa_bits, Rounding rounding);
__attribute__((const)) float to_float(long double value, Rounding rounding);

[[noreturn]] void lack(const char* feature);
[[noreturn]] void trap(const char* assertion, ...);

}  // namespace kerneljudge::emulated
