// Barriers, shuffles and votes.
#pragma once

#include <emulated/arithmetic.h>

KERNELJUDGE_INLINE void __syncthreads(int line = __builtin_LINE()) { kerneljudge_::barrier(line, false); }
KERNELJUDGE_INLINE int __syncthreads_count(int vote, int line = __builtin_LINE()) {
  return kerneljudge_::barrier(line, vote).yes;
}
KERNELJUDGE_INLINE int __syncthreads_or(int vote, int line = __builtin_LINE()) {
  return kerneljudge_::barrier(line, vote).yes > 0;
}
KERNELJUDGE_INLINE int __syncthreads_and(int vote, int line = __builtin_LINE()) {
  const kerneljudge_::Votes votes = kerneljudge_::barrier(line, vote);
  return votes.yes == votes.all;
}
KERNELJUDGE_INLINE void __syncwarp(unsigned mask = ~0u) { kerneljudge_::sync_warp(mask); }
KERNELJUDGE_INLINE unsigned __activemask(int line = __builtin_LINE()) { return kerneljudge_::active_lanes(line); }
KERNELJUDGE_INLINE unsigned __ballot_sync(unsigned mask, int vote) { return kerneljudge_::ballot(mask, vote); }
KERNELJUDGE_INLINE int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
KERNELJUDGE_INLINE int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
KERNELJUDGE_INLINE int __uni_sync(unsigned mask, int vote) { return __all_sync(mask, vote) | !__any_sync(mask, vote); }
KERNELJUDGE_INLINE void __nanosleep(unsigned) { kerneljudge_::pause(); }
[[noreturn]] KERNELJUDGE_INLINE void __trap() { kerneljudge_::trap("__trap()"); }

namespace kerneljudge::emulated {

enum class Shuffle { Index, Up, Down, Xor };

// As the instruction shfl.sync chooses: a lane whose source is out of range keeps its own value.
template <Shuffle kind, typename T>
KERNELJUDGE_INLINE T shuffled(unsigned mask, T value, int operand, int width) {
  const int own = lane(), segment = (32 - width) & 31, first = own & segment, last = first | (31 & ~segment);
  operand &= 31;
  int from = first | (operand & ~segment);
  if (kind != Shuffle::Index) from = kind == Shuffle::Up ? own - operand : kind == Shuffle::Down ? own + operand : own ^ operand;
  if (kind == Shuffle::Up ? from < first : from > last) from = own;
  return same_bits<T>(shuffle(mask, same_bits<Bits>(value), from));
}

template <typename T, typename Combine>
KERNELJUDGE_INLINE T reduced(unsigned mask, T value, Combine combine) {
  Bits of_lane[WARP];
  for (unsigned others = gather(mask, value, of_lane) & ~(1u << lane()); others; others &= others - 1)
    value = combine(value, T(of_lane[__builtin_ctz(others)]));
  return value;
}

}  // namespace kerneljudge::emulated

#define KERNELJUDGE_SHUFFLE(name, kind, T)                                        \
  KERNELJUDGE_INLINE T name(unsigned mask, T value, int operand, int width = 32) { \
    return kerneljudge_::shuffled<kerneljudge_::Shuffle::kind>(mask, value, operand, width); \
  }
#define KERNELJUDGE_SHUFFLES(T)                  \
  KERNELJUDGE_SHUFFLE(__shfl_sync, Index, T)     \
  KERNELJUDGE_SHUFFLE(__shfl_up_sync, Up, T)     \
  KERNELJUDGE_SHUFFLE(__shfl_down_sync, Down, T) \
  KERNELJUDGE_SHUFFLE(__shfl_xor_sync, Xor, T)
KERNELJUDGE_SHUFFLES(int)
KERNELJUDGE_SHUFFLES(unsigned)
KERNELJUDGE_SHUFFLES(long)
KERNELJUDGE_SHUFFLES(unsigned long)
KERNELJUDGE_SHUFFLES(long long)
KERNELJUDGE_SHUFFLES(unsigned long long)
KERNELJUDGE_SHUFFLES(float)
KERNELJUDGE_SHUFFLES(double)

template <typename T>
KERNELJUDGE_INLINE unsigned __match_any_sync(unsigned mask, T value) {
  kerneljudge_::Bits of_lane[32], own = kerneljudge_::same_bits<kerneljudge_::Bits>(value);
  unsigned same = kerneljudge_::gather(mask, own, of_lane);
  for (int lane = 0; lane < 32; ++lane)
    if (same >> lane & 1 && of_lane[lane] != own) same ^= 1u << lane;
  return same;
}
template <typename T>
KERNELJUDGE_INLINE unsigned __match_all_sync(unsigned mask, T value, int* all_same) {
  const unsigned same = __match_any_sync(mask, value);
  *all_same = same == __ballot_sync(mask, true);
  return *all_same ? mask : 0;
}

#define KERNELJUDGE_REDUCE(name, T, combined)                                          \
  KERNELJUDGE_INLINE T __reduce_##name##_sync(unsigned mask, T value) {                \
    return kerneljudge_::reduced(mask, value, [](T a, T b) { return combined; });      \
  }
KERNELJUDGE_REDUCE(add, int, a + b)
KERNELJUDGE_REDUCE(min, int, min(a, b))
KERNELJUDGE_REDUCE(max, int, max(a, b))
KERNELJUDGE_REDUCE(add, unsigned, a + b)
KERNELJUDGE_REDUCE(min, unsigned, min(a, b))
KERNELJUDGE_REDUCE(max, unsigned, max(a, b))
KERNELJUDGE_REDUCE(and, unsigned, a & b)
KERNELJUDGE_REDUCE(or, unsigned, a | b)
KERNELJUDGE_REDUCE(xor, unsigned, a ^ b)
