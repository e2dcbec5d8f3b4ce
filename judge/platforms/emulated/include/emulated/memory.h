// Atomics, fences, and loads and stores with a hint for the cache.
#pragma once

#include <emulated/arithmetic.h>
#include <emulated/vectors.h>

namespace kerneljudge::emulated {

template <typename T>
struct Same {
  using Type = T;
};

}  // namespace kerneljudge::emulated

#define KERNELJUDGE_ATOMIC_NAMED(name, T, accumulates, result, ...)                                 \
  KERNELJUDGE_INLINE T name(T* address, __VA_ARGS__) {                                              \
    const T old = kerneljudge_::same_bits<T>(kerneljudge_::begin_atomic(address, sizeof(T)));       \
    const auto bits = kerneljudge_::same_bits<kerneljudge_::Bits>(static_cast<T>(result));          \
    kerneljudge_::end_atomic(address, sizeof(T), bits, accumulates);                                \
    return old;                                                                                     \
  }
#define KERNELJUDGE_ATOMIC(name, ...)                  \
  KERNELJUDGE_ATOMIC_NAMED(name, __VA_ARGS__)          \
  KERNELJUDGE_ATOMIC_NAMED(name##_block, __VA_ARGS__)  \
  KERNELJUDGE_ATOMIC_NAMED(name##_system, __VA_ARGS__)
#define KERNELJUDGE_ATOMIC_EXTREMES(T)                              \
  KERNELJUDGE_ATOMIC(atomicMin, T, false, min(old, value), T value) \
  KERNELJUDGE_ATOMIC(atomicMax, T, false, max(old, value), T value)
#define KERNELJUDGE_ATOMIC_CAS(T) \
  KERNELJUDGE_ATOMIC(atomicCAS, T, false, old == expected ? value : old, T expected, T value)
#define KERNELJUDGE_INTEGER_ATOMICS(T)                          \
  KERNELJUDGE_ATOMIC_EXTREMES(T)                                \
  KERNELJUDGE_ATOMIC_CAS(T)                                     \
  KERNELJUDGE_ATOMIC(atomicAdd, T, true, old + value, T value)  \
  KERNELJUDGE_ATOMIC(atomicExch, T, false, value, T value)      \
  KERNELJUDGE_ATOMIC(atomicAnd, T, false, old & value, T value) \
  KERNELJUDGE_ATOMIC(atomicOr, T, false, old | value, T value)  \
  KERNELJUDGE_ATOMIC(atomicXor, T, false, old ^ value, T value)
KERNELJUDGE_INTEGER_ATOMICS(int)
KERNELJUDGE_INTEGER_ATOMICS(unsigned)
KERNELJUDGE_INTEGER_ATOMICS(unsigned long long)
KERNELJUDGE_ATOMIC_EXTREMES(long long)
KERNELJUDGE_ATOMIC_CAS(unsigned short)
KERNELJUDGE_ATOMIC(atomicSub, int, true, old - value, int value)
KERNELJUDGE_ATOMIC(atomicSub, unsigned, true, old - value, unsigned value)
KERNELJUDGE_ATOMIC(atomicInc, unsigned, false, old >= limit ? 0 : old + 1, unsigned limit)
KERNELJUDGE_ATOMIC(atomicDec, unsigned, false, old == 0 || old > limit ? limit : old - 1, unsigned limit)
KERNELJUDGE_ATOMIC(atomicAdd, float, true, old + value, float value)
KERNELJUDGE_ATOMIC(atomicAdd, double, true, old + value, double value)
KERNELJUDGE_ATOMIC(atomicExch, float, false, value, float value)
KERNELJUDGE_INLINE float2 atomicAdd(float2* address, float2 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y)};
}
KERNELJUDGE_INLINE float4 atomicAdd(float4* address, float4 value) {
  return {atomicAdd(&address->x, value.x), atomicAdd(&address->y, value.y), atomicAdd(&address->z, value.z),
          atomicAdd(&address->w, value.w)};
}

KERNELJUDGE_INLINE void __threadfence() { kerneljudge_::fence(); }
KERNELJUDGE_INLINE void __threadfence_block() { kerneljudge_::fence(); }
KERNELJUDGE_INLINE void __threadfence_system() { kerneljudge_::fence(); }

#define KERNELJUDGE_LOAD(name) \
  template <typename T>        \
  KERNELJUDGE_INLINE T name(const T* address) { return *address; }
#define KERNELJUDGE_STORE(name) \
  template <typename T>         \
  KERNELJUDGE_INLINE void name(T* address, typename kerneljudge_::Same<T>::Type value) { *address = value; }
KERNELJUDGE_LOAD(__ldg)
KERNELJUDGE_LOAD(__ldca)
KERNELJUDGE_LOAD(__ldcg)
KERNELJUDGE_LOAD(__ldcs)
KERNELJUDGE_LOAD(__ldlu)
KERNELJUDGE_LOAD(__ldcv)
KERNELJUDGE_STORE(__stwb)
KERNELJUDGE_STORE(__stcg)
KERNELJUDGE_STORE(__stcs)
KERNELJUDGE_STORE(__stwt)

// Only inline PTX can use what it gives.
inline size_t __cvta_generic_to_shared(const void* address) { return size_t(address); }
