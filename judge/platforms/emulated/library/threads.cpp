// The threads of one block. A thread runs until it must wait, and a warp until all of its lanes do.
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "state.h"

#define EACH_LANE(lane, lanes) for (unsigned rest = lanes, lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

namespace kerneljudge::emulated {

Schedule schedule;

namespace {

// A warp that only polls gives way after the first count. After the second, what it waits for will never come.
constexpr unsigned POLLS_IN_A_TURN = 256, MOST_IDLE_POLLS = 1 << 22;

struct Thread;
// What a warp does once its lanes have met.
using Operation = void (*)(Thread* warp, unsigned lanes);

struct Thread {
  // For __builtin_setjmp. Unlike swapcontext, it makes no system call.
  void* context[5];
  uint3 index;
  Operation operation;
  // With no operation, the line at which it asks for the active lanes.
  unsigned mask, from;
  Bits value, result;
  void* data;
  uintptr_t code, polled;
};

struct Warp {
  unsigned alive, ready, meeting, last_lane;
  // Of the last poll.
  unsigned polling_lane;
  uintptr_t polling_code;
};

struct Barrier {
  int line;
  uintptr_t code;
  Votes votes;
};

Thread threads[MOST_THREADS], host;
Warp warps[MOST_THREADS / WARP];
unsigned fibers, thread_count, warp_count, polls, idle_polls, returned, ended;
Barrier waiting;
Votes last_votes;
void (*body)(const void*);
const void* arguments;

Thread& self() { return threads[schedule.thread]; }

[[noreturn]] __attribute__((noinline)) void jump_to(Thread& thread) { __builtin_longjmp(thread.context, 1); }

__attribute__((noinline)) void switch_to(Thread& from, Thread& to) {
  if (!__builtin_setjmp(from.context)) jump_to(to);
}

void release_lanes(unsigned number, unsigned lanes) {
  Warp& warp = warps[number];
  warp.meeting &= ~lanes, warp.ready |= lanes, warp.last_lane = WARP - 1;
  if (lanes == warp.alive) {
    schedule.warp_met[number] = ++schedule.now;
    return;
  }
  ++schedule.now;
  EACH_LANE(one, lanes) EACH_LANE(other, lanes) schedule.lanes_met[number * WARP + one][other] = schedule.now;
}

unsigned lanes_waiting_like(const Thread* lanes, unsigned among, const Thread& first) {
  unsigned same = 0;
  EACH_LANE(lane, among) same |= unsigned(lanes[lane].operation == first.operation && lanes[lane].mask == first.mask) << lane;
  return same;
}

// Lanes that have exited need not come.
void hold_meetings(unsigned number) {
  Warp& warp = warps[number];
  Thread *lanes = threads + number * WARP, *earliest = nullptr;
  for (unsigned left = warp.meeting; left;) {
    Thread& first = lanes[__builtin_ctz(left)];
    const unsigned same = lanes_waiting_like(lanes, left, first);
    left &= ~same;
    if (!first.operation) {
      if (!earliest || first.mask < earliest->mask) earliest = &first;
    } else if (same == (first.mask & warp.alive)) {
      first.operation(lanes, same);
      release_lanes(number, same);
    }
  }
  if (warp.ready || !earliest) return;
  const unsigned active = lanes_waiting_like(lanes, warp.meeting, *earliest);
  EACH_LANE(lane, active) lanes[lane].result = active;
  release_lanes(number, active);
}

// No thread can run. False if that is because all have exited.
bool open_barrier() {
  for (unsigned number = 0; number < warp_count; ++number)
    if (warps[number].meeting) {
      const Thread& stuck = threads[number * WARP + __builtin_ctz(warps[number].meeting)];
      thread_index = stuck.index;
      fault("absent_lanes", stuck.code, 0, "mask=%#010x", stuck.mask);
    }
  if (!waiting.votes.all) return false;
  if (ended) fault("skipped_barrier", waiting.code, 0, "arrived=%d\tthreads=%u", waiting.votes.all, thread_count);
  if (returned) doubt("early_return", waiting.code, 0, "arrived=%d\tthreads=%u", waiting.votes.all, thread_count);
  last_votes = waiting.votes, waiting = {};
  schedule.last_barrier = ++schedule.now;
  for (Warp* warp = warps; warp < warps + warp_count; ++warp) warp->ready = warp->alive, warp->last_lane = WARP - 1;
  note_progress();
  return true;
}

Thread& choose_from(unsigned number) {
  for (unsigned tried = 0; tried < warp_count; ++tried, ++number) {
    if (number == warp_count) number = 0;
    Warp& warp = warps[number];
    if (warp.meeting && !warp.ready) hold_meetings(number);
    if (!warp.ready) continue;
    const unsigned later = warp.ready & ~1u << warp.last_lane;
    warp.last_lane = __builtin_ctz(later ? later : warp.ready);
    schedule.thread = number * WARP + warp.last_lane;
    thread_index = self().index;
    return self();
  }
  return open_barrier() ? choose_from(0) : host;
}

void give_way(unsigned to_warp) {
  settle_races();
  Thread &from = self(), &to = choose_from(to_warp);
  if (&to != &from) switch_to(from, to);
}

void wait() {
  warps[schedule.thread / WARP].ready &= ~(1u << lane());
  give_way(schedule.thread / WARP);
}

Bits meet(unsigned mask, Operation operation, uintptr_t code) {
  Thread& thread = self();
  if (operation && !(mask >> lane() & 1)) {
    doubt("not_in_mask", code, 0, "mask=%#010x", mask);
    mask = 1u << lane();
  }
  thread.operation = operation, thread.mask = mask, thread.code = code;
  warps[schedule.thread / WARP].meeting |= 1u << lane();
  wait();
  return thread.result;
}

// A fiber serves the thread of its number in every block.
void serve() {
  switch_to(threads[fibers], host);
  for (;;) {
    body(arguments);
    ++returned;
    note_progress();
    warps[schedule.thread / WARP].alive &= ~(1u << lane());
    wait();
  }
}

__attribute__((noinline)) void add_fiber() {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks + fibers * STACK_BYTES, 0, STACK_BYTES};
  makecontext(&context, serve, 0);
  if (!__builtin_setjmp(host.context)) setcontext(&context);
  ++fibers;
}

}  // namespace

void run_block(void (*thread_body)(const void*), const void* thread_arguments, dim3 size) {
  body = thread_body, arguments = thread_arguments;
  thread_count = size.x * size.y * size.z, warp_count = (thread_count + WARP - 1) / WARP, returned = ended = 0;
  if (!stacks) {
    stacks = (char*)mmap(nullptr, MOST_THREADS * STACK_BYTES, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stacks == MAP_FAILED) abort();
    madvise(stacks, MOST_THREADS * STACK_BYTES, MADV_NOHUGEPAGE);
    catch_crashes();
  }
  while (fibers < thread_count) add_fiber();
  Thread* thread = threads;
  for (unsigned z = 0; z < size.z; ++z)
    for (unsigned y = 0; y < size.y; ++y)
      for (unsigned x = 0; x < size.x; ++x) thread++->index = {x, y, z};
  for (unsigned number = 0; number < warp_count; ++number) {
    const unsigned left = thread_count - number * WARP, lanes = left < WARP ? (1u << left) - 1 : ~0u;
    warps[number] = {lanes, lanes, 0, WARP - 1, WARP};
  }
  schedule.block_start = schedule.last_barrier = ++schedule.now;
  switch_to(host, choose_from(0));
}

unsigned lane() { return schedule.thread % WARP; }

void reach_end_of_kernel() { ++ended; }

void note_progress() { idle_polls = 0; }

void poll(uintptr_t address, uintptr_t code) {
  if (address != self().polled) note_progress();
  self().polled = address;
  const bool is_last_block = block_index.x + 1 == grid_size.x && block_index.y + 1 == grid_size.y && block_index.z + 1 == grid_size.z;
  if (++idle_polls > MOST_IDLE_POLLS && !is_last_block) fault("waits_for_block", code, 0, "");
  const unsigned number = schedule.thread / WARP;
  Warp& warp = warps[number];
  // Taking turns is the same as going in step only while the lanes follow the same path.
  if (lane() > warp.polling_lane && code != warp.polling_code && warp.ready >> warp.polling_lane & 1) doubt("lockstep", code, 0, "");
  warp.polling_lane = lane(), warp.polling_code = code;
  if (++polls % POLLS_IN_A_TURN) return give_way(number);
  hold_meetings(number);
  give_way(number + 1);
}

void pause() { poll(self().polled, CALLER); }

Votes barrier(int line, bool vote) {
  if (!waiting.votes.all) waiting.line = line, waiting.code = CALLER;
  if (line != waiting.line) fault("different_barriers", waiting.code, CALLER, "");
  ++waiting.votes.all, waiting.votes.yes += vote;
  wait();
  return last_votes;
}

unsigned active_lanes(int line) { return meet(line, nullptr, CALLER); }

void sync_warp(unsigned mask) { meet(mask, [](Thread*, unsigned) {}, CALLER); }

Bits shuffle(unsigned mask, Bits value, unsigned from_lane) {
  self().value = value, self().from = from_lane;
  const auto exchange = [](Thread* warp, unsigned lanes) {
    EACH_LANE(lane, lanes) {
      const bool is_there = lanes >> warp[lane].from & 1;
      if (!is_there) doubt("absent_source", warp[lane].code, 0, "");
      warp[lane].result = is_there ? warp[warp[lane].from].value : 0;
    }
  };
  return meet(mask, exchange, CALLER);
}

unsigned ballot(unsigned mask, bool vote) {
  self().value = vote;
  const auto count = [](Thread* warp, unsigned lanes) {
    unsigned votes = 0;
    EACH_LANE(lane, lanes) votes |= warp[lane].value << lane;
    EACH_LANE(lane, lanes) warp[lane].result = votes;
  };
  return meet(mask, count, CALLER);
}

unsigned gather(unsigned mask, Bits value, Bits (&of_lane)[WARP]) {
  self().value = value, self().data = of_lane;
  const auto spread = [](Thread* warp, unsigned lanes) {
    EACH_LANE(to, lanes) {
      EACH_LANE(from, lanes) static_cast<Bits*>(warp[to].data)[from] = warp[from].value;
      warp[to].result = lanes;
    }
  };
  return meet(mask, spread, CALLER);
}

void multiply(Product& product) {
  self().data = &product;
  const auto multiply_tiles = [](Thread* warp, unsigned lanes) {
    const Thread& first = warp[__builtin_ctz(lanes)];
    if (lanes != ~0u) fault("partial_warp", first.code, 0, "");
    const Product& shape = *static_cast<Product*>(first.data);
    const int m = shape.m, n = shape.n, k = shape.k;
    // Both by the index along k last. No shape has more than 32 rows or columns, or a k above 16.
    double a[32][16], b[32][16];
    EACH_LANE(lane, lanes) {
      const Product& part = *static_cast<Product*>(warp[lane].data);
      for (int i = 0; i < m * k / 32; ++i) a[element_of(m, k, lane, i).row][element_of(m, k, lane, i).column] = part.a[i];
      for (int i = 0; i < k * n / 32; ++i) b[element_of(k, n, lane, i).column][element_of(k, n, lane, i).row] = part.b[i];
    }
    EACH_LANE(lane, lanes)
      for (int i = 0; i < m * n / 32; ++i) {
        const auto [row, column] = element_of(m, n, lane, i);
        double sum = 0;
        for (int depth = 0; depth < k; ++depth) sum += a[row][depth] * b[column][depth];
        static_cast<Product*>(warp[lane].data)->sums[i] += sum;
      }
  };
  meet(~0u, multiply_tiles, CALLER);
}

}  // namespace kerneljudge::emulated
