// Finds two accesses to the same bytes, by two threads, with nothing between them that fixes their order.
#include <string.h>

#include <algorithm>

#include "state.h"

namespace kerneljudge::emulated {
namespace {

// How two accesses stand to each other.
enum class Order { Fixed, SameWarp, Loose, Open };

// A write that follows another thread's access. It does no harm if it leaves the value as it was.
struct Suspect {
  const char* kind;
  bool is_fault;
  uintptr_t word, code, other_code;
  uint32_t before;
  const char* name;
};

// They are looked at when their thread's turn ends, since the check comes before the store.
constexpr int MOST_SUSPECTS = 64;
Suspect suspects[MOST_SUSPECTS];
int suspect_count;

KERNELJUDGE_INLINE Order order_after(const Access& earlier, bool shared) {
  if (earlier.time < (shared ? schedule.last_barrier : schedule.launch_start)) return Order::Fixed;
  const bool same_block = earlier.time >= schedule.block_start;
  if (same_block && (earlier.thread == schedule.thread || earlier.time < schedule.last_barrier)) return Order::Fixed;
  if (same_block && earlier.thread / WARP == schedule.thread / WARP) {
    const Time met = std::max(schedule.warp_met[schedule.thread / WARP], schedule.lanes_met[schedule.thread][earlier.thread % WARP]);
    if (earlier.time < met) return Order::Fixed;
  }
  // The threads may be passing a flag or a lock, which is not followed here.
  if (earlier.time < schedule.last_fence) return shared ? Order::Loose : Order::Fixed;
  if (!shared && earlier.time < schedule.last_atomic) return Order::Fixed;
  return same_block && earlier.thread / WARP == schedule.thread / WARP ? Order::SameWarp : Order::Open;
}

uintptr_t code_of(const Access& earlier, uintptr_t nearby) { return nearby + int32_t(earlier.code - uint32_t(nearby)); }

const char* kind_of(Order order, bool shared) {
  return order == Order::SameWarp ? "warp_race" : !shared ? "global_race" : order == Order::Open ? "race" : "fenced_race";
}

void report(const char* kind, bool is_fault, uintptr_t code, uintptr_t other_code, const char* name) {
  if (is_fault) fault(kind, code, other_code, "name=%s", name);
  doubt(kind, code, other_code, "name=%s", name);
}

void suspect_write(const Suspect& next) {
  if (suspect_count == MOST_SUSPECTS) settle_races();
  Suspect& suspect = suspects[suspect_count++] = next;
  memcpy(&suspect.before, (void*)next.word, sizeof suspect.before);
}

KERNELJUDGE_INLINE void record_word(const Region& region, Cell& cell, uintptr_t word, unsigned bytes, Use use, uintptr_t code) {
  const bool shared = region.kind == Kind::Shared;
  const Access own = {schedule.now, schedule.thread, bytes, use == Use::Accumulate, uint32_t(code)};
  if (use == Use::Accumulate) {
    // In global memory, a sum is read while it grows by code that knows what it does.
    if (shared) cell.write = own;
    return;
  }
  const Order after_write = cell.write.bytes & bytes ? order_after(cell.write, shared) : Order::Fixed;
  if (use == Use::Write || use == Use::VolatileWrite) {
    const bool read_it = cell.read.marked && cell.read.thread == schedule.thread && cell.read.time >= cell.write.time;
    if (use == Use::Write && read_it && after_write != Order::Fixed && after_write != Order::Loose) {
      suspect_write({"lost_update", true, word, code, code_of(cell.write, code), 0, region.name});
    } else if (const Order order = cell.read.bytes & bytes ? order_after(cell.read, shared) : Order::Fixed; order != Order::Fixed) {
      const char* kind = use == Use::VolatileWrite && order == Order::SameWarp ? "lockstep" : kind_of(order, shared);
      suspect_write({kind, shared && order == Order::Open, word, code, code_of(cell.read, code), 0, region.name});
    }
    const unsigned earlier = cell.write.time == own.time && cell.write.thread == own.thread ? cell.write.bytes : 0;
    cell.write = own;
    cell.write.bytes = use == Use::Write ? bytes | earlier : 0;
    return;
  }
  if (shared && cell.write.time < schedule.block_start) {
    doubt("unwritten", code, 0, "name=%s", region.name);
    if (use == Use::Atomic) cell.write.time = schedule.now, cell.write.bytes = 0;
  }
  const bool races = after_write != Order::Fixed && (use == Use::Read || !(cell.write.marked || after_write == Order::SameWarp));
  if (races) report(kind_of(after_write, shared), shared && after_write == Order::Open, code, code_of(cell.write, code), region.name);
  // The first reader since the barrier is kept. It is the one that a later warp's write can overtake.
  if (use == Use::Read && (races || cell.read.time < schedule.last_barrier)) {
    cell.read = own;
    cell.read.marked = races;
  }
}

}  // namespace

void settle_races() {
  for (const Suspect* each = suspects; each < suspects + suspect_count; ++each)
    if (memcmp(&each->before, (void*)each->word, sizeof each->before))
      report(each->kind, each->is_fault, each->code, each->other_code, each->name);
  suspect_count = 0;
}

void record(Region& region, uintptr_t address, size_t size, Use use, uintptr_t code) {
  Cell* cell = region.cells + (address - region.start) / 4;
  if (size == 4 && address % 4 == 0) return record_word(region, *cell, address, 15, use, code);
  for (uintptr_t word = address & ~uintptr_t(3), end = address + size; word < end; word += 4, ++cell) {
    const unsigned from = word < address ? address - word : 0, to = std::min<uintptr_t>(4, end - word);
    record_word(region, *cell, word, (1 << to) - (1 << from), use, code);
  }
}

}  // namespace kerneljudge::emulated
