// The check before each load and store.
#include <stdlib.h>
#include <string.h>

#include <vector>

#include "state.h"

// With its margins. Compiled code sees only the middle.
extern "C" {
alignas(1024) char kerneljudge_dynamic_area[kerneljudge::emulated::MOST_SHARED_BYTES + (2 << 16)];
}
static_assert(kerneljudge::emulated::SHARED_MARGIN == 65536);
asm(".globl kerneljudge_dynamic_shared\n.set kerneljudge_dynamic_shared, kerneljudge_dynamic_area + 65536");

namespace kerneljudge::emulated {
namespace {

// The history of a buffer takes six times its size.
constexpr size_t MOST_WATCHED_BYTES = 64 << 20, REMEMBERED = 512;

// What an instruction used last, which it will most likely use again.
struct Recent {
  uintptr_t start;
  size_t size;
  // Unless races do not matter there.
  Region* watched;
  // Of a shared region.
  const Cell* cells;
};

// For loads, and for stores.
Recent recent[2][REMEMBERED];
Region kernel_arguments = {0, 0, 0, Kind::Unchecked}, dynamic = {uintptr_t(kerneljudge_dynamic_area) + SHARED_MARGIN, 0, 0, Kind::Shared};
std::vector<Region*> shared_in_use;

const char* verb(bool writes) { return writes ? "write" : "read"; }

void check_bounds(const Region& region, uintptr_t address, size_t size, bool writes, uintptr_t code) {
  if (region.freed) fault("freed", code, 0, "use=%s", verb(writes));
  if (address >= region.start && size <= region.size && address - region.start <= region.size - size) return;
  const char* kind = region.kind == Kind::Shared ? "outside_shared" : "outside";
  fault(kind, code, 0, "use=%s\tbytes=%zu\toffset=%zd\tsize=%zu\tname=%s", verb(writes), size,
        ptrdiff_t(address - region.start), region.size, region.name);
}

void check_range(const void* address, size_t bytes, bool writes, uintptr_t code) {
  if (const Region* region = region_near(uintptr_t(address))) check_bounds(*region, uintptr_t(address), bytes, writes, code);
}

void start_watching(Region& region, uintptr_t code) {
  region.launch = schedule.launch_start;
  if (!region.cells) region.cells = (Cell*)calloc((&region == &dynamic ? MOST_SHARED_BYTES : region.size) / 4 + 1, sizeof(Cell));
  forget_regions();
  if (region.kind != Kind::Shared) return;
  if (&region != &dynamic) use_static_shared(region.size, code);
  shared_in_use.push_back(&region);
  memset((void*)region.start, 0xff, region.size);
}

__attribute__((noinline)) Recent look_up(uintptr_t address, size_t size, bool writes, uintptr_t code) {
  if (is_on_a_stack(address)) return {uintptr_t(stacks), MOST_THREADS * STACK_BYTES};
  if (address - kernel_arguments.start < kernel_arguments.size) return {kernel_arguments.start, kernel_arguments.size};
  const bool is_dynamic = address - uintptr_t(kerneljudge_dynamic_area) < sizeof kerneljudge_dynamic_area;
  Region* region = is_dynamic ? &dynamic : region_near(address);
  if (!region) {
    const Region data = static_data_at(address);
    if (!data.size) fault("stray", code, 0, "use=%s\taddress=%#zx", verb(writes), address);
    return {data.start, data.size};
  }
  check_bounds(*region, address, size, writes, code);
  const bool may_race = region->kind == Kind::Shared || (writes && region->size <= MOST_WATCHED_BYTES);
  if (may_race && region->launch != schedule.launch_start) start_watching(*region, code);
  if (region->launch != schedule.launch_start) return {region->start, region->size};
  return {region->start, region->size, region, region->kind == Kind::Shared ? region->cells : nullptr};
}

__attribute__((noinline)) void check_on_host(uintptr_t address, bool writes, uintptr_t code) {
  const Region* region = region_near(address);
  if (region && (region->kind == Kind::Device || (region->kind == Kind::Tensor && tensors_on_device)))
    fault("host_access", code, 0, "use=%s", verb(writes));
}

__attribute__((noinline)) void check(const void* pointer, size_t size, Use use, uintptr_t code) {
  const uintptr_t address = uintptr_t(pointer);
  const bool writes = use != Use::Read && use != Use::VolatileRead;
  if (!schedule.in_kernel) return check_on_host(address, writes, code);
  Recent& known = recent[writes][code / 4 % REMEMBERED];
  const size_t offset = address - known.start;
  if (__builtin_expect(offset >= known.size || offset + size > known.size, 0)) known = look_up(address, size, writes, code);
  if (known.watched) record(*known.watched, address, size, use, code);
}

// Most loads need no record: their buffer is only read, or their word is shared and has been read since the barrier.
KERNELJUDGE_INLINE void check_load(const void* pointer, size_t size, uintptr_t code) {
  const Recent& known = recent[0][code / 4 % REMEMBERED];
  const size_t offset = uintptr_t(pointer) - known.start;
  if (offset < known.size && offset + size <= known.size) {
    if (!known.watched) return;
    if (const Cell* cell = known.cells + offset / 4; known.cells && size <= 4 && cell->write.time < schedule.last_barrier &&
                                                     cell->read.time >= schedule.last_barrier)
      return;
  }
  check(pointer, size, Use::Read, code);
}

// Code that uses `volatile` counts on the lanes of a warp going in step, or waits for another thread.
void check_volatile(const void* pointer, size_t size, Use use, uintptr_t code) {
  if (schedule.in_kernel && !is_on_a_stack(uintptr_t(pointer))) {
    poll(uintptr_t(pointer), code);
    if (use == Use::VolatileWrite) note_progress();
  }
  check(pointer, size, use, code);
}

void check_aligned(uintptr_t address, size_t alignment, uintptr_t code) {
  // What is on a stack here is mostly in registers on a card.
  if (address % alignment && !is_on_a_stack(address)) fault("misaligned", code, 0, "bytes=%zu", alignment);
}

}  // namespace

char* stacks;

bool is_on_a_stack(uintptr_t address) { return address - uintptr_t(stacks) < MOST_THREADS * STACK_BYTES; }

void forget_regions() { memset(recent, 0, sizeof recent); }

void begin_accesses(const void* start, size_t size, size_t dynamic_bytes) {
  kernel_arguments.start = uintptr_t(start), kernel_arguments.size = size;
  dynamic.size = dynamic_bytes;
  shared_in_use.clear();
  forget_regions();
}

void wipe_shared_memory() {
  for (const Region* region : shared_in_use) memset((void*)region->start, 0xff, region->size);
}

void copy_bytes(void* to, const void* from, size_t bytes) {
  check_range(from, bytes, false, CALLER);
  check_range(to, bytes, true, CALLER);
  memmove(to, from, bytes);
}

void fill_bytes(void* to, int byte, size_t bytes) {
  check_range(to, bytes, true, CALLER);
  memset(to, byte, bytes);
}

void check_alignment(const void* address, size_t alignment) { check_aligned(uintptr_t(address), alignment, CALLER); }

Bits begin_atomic(const void* address, size_t bytes) {
  static uintptr_t last_address;
  static unsigned last_thread, repeats;
  // A thread that keeps coming back may be waiting for another.
  repeats = uintptr_t(address) == last_address && schedule.thread == last_thread ? repeats + 1 : 0;
  if (repeats > 8) poll(uintptr_t(address), CALLER);
  last_address = uintptr_t(address), last_thread = schedule.thread;
  check_aligned(uintptr_t(address), bytes, CALLER);
  check(address, bytes, Use::Atomic, CALLER);
  Bits value = 0;
  return memcpy(&value, address, bytes), value;
}

void end_atomic(void* address, size_t bytes, Bits value, bool accumulates) {
  if (accumulates) check(address, bytes, Use::Accumulate, CALLER);
  if (memcmp(address, &value, bytes)) note_progress();
  memcpy(address, &value, bytes);
  schedule.last_atomic = ++schedule.now;
}

void fence() { schedule.last_fence = ++schedule.now; }

extern "C" {

#define CHECKS(size)                                                                                            \
  void __tsan_read##size(void* address) { check_load(address, size, CALLER); }                                  \
  void __tsan_write##size(void* address) { check(address, size, Use::Write, CALLER); }                          \
  void __tsan_volatile_read##size(void* address) { check_volatile(address, size, Use::VolatileRead, CALLER); }  \
  void __tsan_volatile_write##size(void* address) { check_volatile(address, size, Use::VolatileWrite, CALLER); }
CHECKS(1) CHECKS(2) CHECKS(4) CHECKS(8) CHECKS(16)
void __tsan_read_range(void* address, size_t size) { check(address, size, Use::Read, CALLER); }
void __tsan_write_range(void* address, size_t size) { check(address, size, Use::Write, CALLER); }
void __tsan_init() {}
void __tsan_vptr_update(void*, void*) {}

// The sanitizer also takes over C++'s own atomics, such as the counts of torch's pointers.
#define UPDATE(bits, name) \
  uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t* at, uint##bits##_t value, int) { return __atomic_##name(at, value, __ATOMIC_SEQ_CST); }
#define EXCHANGE(bits, strength)                                                                                      \
  int __tsan_atomic##bits##_compare_exchange_##strength(uint##bits##_t* at, uint##bits##_t* expected, uint##bits##_t value, int, int) { \
    return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);               \
  }
#define ATOMICS(bits)                                                                                                 \
  uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t* at, int) { return __atomic_load_n(at, __ATOMIC_SEQ_CST); } \
  void __tsan_atomic##bits##_store(uint##bits##_t* at, uint##bits##_t value, int) { __atomic_store_n(at, value, __ATOMIC_SEQ_CST); } \
  uint##bits##_t __tsan_atomic##bits##_exchange(uint##bits##_t* at, uint##bits##_t value, int) { return __atomic_exchange_n(at, value, __ATOMIC_SEQ_CST); } \
  UPDATE(bits, fetch_add) UPDATE(bits, fetch_sub) UPDATE(bits, fetch_and) UPDATE(bits, fetch_or) UPDATE(bits, fetch_xor) \
  EXCHANGE(bits, strong) EXCHANGE(bits, weak)
ATOMICS(8) ATOMICS(16) ATOMICS(32) ATOMICS(64)
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}

// What g++ passes for -fsanitize=alignment.
struct TypeMismatch {
  const char* file;
  uint32_t line, column;
  const void* type;
  unsigned char log_alignment, check;
};

void __ubsan_handle_type_mismatch_v1(const TypeMismatch* mismatch, uintptr_t address) {
  if (schedule.in_kernel) check_aligned(address, size_t(1) << mismatch->log_alignment, CALLER);
}

// Not a fault, since tile[0][i] is a common way to reach all rows.
void __ubsan_handle_out_of_bounds(void*, void*) {
  if (schedule.in_kernel) doubt("outside_array", CALLER, 0, "");
}

}  // extern "C"

}  // namespace kerneljudge::emulated
