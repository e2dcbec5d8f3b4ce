// Groups of a block and of a warp. The grid's group knows its indices, and cannot synchronize.
#pragma once

#include <cuda_runtime.h>

namespace cooperative_groups {

// Some lanes of one warp or, with no lanes, the block.
class thread_group {
 public:
  explicit thread_group(unsigned lanes) : lanes_(lanes) {}
  KERNELJUDGE_INLINE unsigned size() const { return lanes_ ? __popc(lanes_) : blockDim.x * blockDim.y * blockDim.z; }
  KERNELJUDGE_INLINE unsigned num_threads() const { return size(); }
  KERNELJUDGE_INLINE unsigned thread_rank() const {
    if (lanes_) return __popc(lanes_ & ((1u << kerneljudge_::lane()) - 1));
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  KERNELJUDGE_INLINE void sync(int line = __builtin_LINE()) const { lanes_ ? __syncwarp(lanes_) : __syncthreads(line); }
  unsigned lanes() const { return lanes_; }

 protected:
  unsigned lanes_;
};

struct thread_block : thread_group {
  thread_block() : thread_group(0) {}
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

class coalesced_group : public thread_group {
 public:
  explicit coalesced_group(unsigned lanes, unsigned rank = 0, unsigned count = 1)
      : thread_group(lanes), rank_(rank), count_(count) {}
  unsigned meta_group_rank() const { return rank_; }
  unsigned meta_group_size() const { return count_; }

  template <typename T>
  KERNELJUDGE_INLINE T shfl(T value, unsigned rank) const {
    kerneljudge_::Bits words[(sizeof value + 7) / 8] = {};
    __builtin_memcpy(words, (void*)&value, sizeof value);
    for (auto& word : words) word = kerneljudge_::shuffle(lanes_, word, lane_of(rank % size()));
    __builtin_memcpy((void*)&value, words, sizeof value);
    return value;
  }
  template <typename T>
  KERNELJUDGE_INLINE T shfl_down(T value, unsigned by) const { return shfl(value, or_own(thread_rank() + by)); }
  template <typename T>
  KERNELJUDGE_INLINE T shfl_up(T value, unsigned by) const { return shfl(value, or_own(thread_rank() - by)); }
  template <typename T>
  KERNELJUDGE_INLINE T shfl_xor(T value, unsigned by) const { return shfl(value, or_own(thread_rank() ^ by)); }
  KERNELJUDGE_INLINE int any(int vote) const { return __any_sync(lanes_, vote); }
  KERNELJUDGE_INLINE int all(int vote) const { return __all_sync(lanes_, vote); }
  KERNELJUDGE_INLINE unsigned ballot(int vote) const { return by_rank(__ballot_sync(lanes_, vote)); }
  template <typename T>
  KERNELJUDGE_INLINE unsigned match_any(T value) const { return by_rank(__match_any_sync(lanes_, value)); }

  unsigned lane_of(unsigned rank) const {
    if (lanes_ == ~0u) return rank;
    unsigned rest = lanes_;
    while (rank--) rest &= rest - 1;
    return __builtin_ctz(rest);
  }

 private:
  unsigned or_own(unsigned rank) const { return rank < size() ? rank : thread_rank(); }
  unsigned by_rank(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rank = 0; rank < size(); ++rank) ranks |= (lanes >> lane_of(rank) & 1) << rank;
    return ranks;
  }
  unsigned rank_, count_;
};

KERNELJUDGE_INLINE coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
  if (size > 32) kerneljudge_::lack("tiled_partition of more than 32 threads");
  const unsigned rank = parent.thread_rank() / size, count = (parent.size() + size - 1) / size;
  if (!parent.lanes()) return coalesced_group(~0u >> (32 - size) << kerneljudge_::lane() / size * size, rank, count);
  const coalesced_group whole(parent.lanes());
  unsigned lanes = 0;
  for (unsigned member = rank * size; member < min((rank + 1) * size, whole.size()); ++member)
    lanes |= 1u << whole.lane_of(member);
  return coalesced_group(lanes, rank, count);
}

template <unsigned threads, typename Parent = void>
struct thread_block_tile : coalesced_group {
  explicit thread_block_tile(const coalesced_group& group) : coalesced_group(group) {}
  template <typename Other>
  thread_block_tile(const thread_block_tile<threads, Other>& other) : coalesced_group(other) {}
  static constexpr unsigned size() { return threads; }
  static constexpr unsigned num_threads() { return threads; }
};

struct grid_group {
  static unsigned long long block_rank() { return (1ull * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
  static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long thread_rank() { return block_rank() * thread_block().size() + thread_block().thread_rank(); }
  static unsigned long long size() { return num_blocks() * thread_block().size(); }
  static unsigned long long num_threads() { return size(); }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  KERNELJUDGE_INLINE void sync(int = 0) const { kerneljudge_::lack("grid.sync()"); }
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
KERNELJUDGE_INLINE coalesced_group coalesced_threads(int line = __builtin_LINE()) {
  return coalesced_group(__activemask(line));
}
template <unsigned threads, typename Parent>
KERNELJUDGE_INLINE thread_block_tile<threads, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<threads, Parent>(tiled_partition(parent, threads));
}
template <typename Label>
KERNELJUDGE_INLINE coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
  return coalesced_group(__match_any_sync(parent.lanes(), label));
}
KERNELJUDGE_INLINE coalesced_group binary_partition(const coalesced_group& parent, bool side) {
  return labeled_partition(parent, side);
}
template <typename Group>
KERNELJUDGE_INLINE void sync(const Group& group, int line = __builtin_LINE()) { group.sync(line); }

#define KERNELJUDGE_COMBINER(name, value) \
  template <typename T>                   \
  struct name {                           \
    T operator()(T a, T b) const { return value; } \
  };
KERNELJUDGE_COMBINER(plus, a + b)
KERNELJUDGE_COMBINER(less, b < a ? b : a)
KERNELJUDGE_COMBINER(greater, a < b ? b : a)
KERNELJUDGE_COMBINER(bit_and, a & b)
KERNELJUDGE_COMBINER(bit_or, a | b)
KERNELJUDGE_COMBINER(bit_xor, a ^ b)

template <typename T, typename Combine = plus<T>>
KERNELJUDGE_INLINE T inclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const T before = group.shfl_up(value, step);
    if (group.thread_rank() >= step) value = combine(before, value);
  }
  return value;
}
template <typename T, typename Combine = plus<T>>
KERNELJUDGE_INLINE T exclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  const T before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() ? before : T{};
}
template <typename T, typename Combine>
KERNELJUDGE_INLINE T reduce(const coalesced_group& group, T value, Combine combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

template <typename T>
KERNELJUDGE_INLINE void memcpy_async(const thread_group& group, T* to, const T* from, size_t bytes) {
  for (size_t i = group.thread_rank(); i < bytes; i += group.size()) ((char*)to)[i] = ((const char*)from)[i];
}
KERNELJUDGE_INLINE void wait(const thread_group& group, int line = __builtin_LINE()) { group.sync(line); }
template <unsigned stages>
KERNELJUDGE_INLINE void wait_prior(const thread_group& group, int line = __builtin_LINE()) { group.sync(line); }

}  // namespace cooperative_groups
