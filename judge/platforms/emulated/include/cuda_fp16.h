#pragma once

#include <cuda_runtime.h>

#include <emulated/memory.h>
#include <emulated/threads.h>

namespace kerneljudge::emulated {

KERNELJUDGE_INLINE float widened_half(unsigned bits) {
  const unsigned moved = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13;
  return (bits & 0x7c00) == 0x7c00 ? __uint_as_float(moved | 0x7f800000) : __uint_as_float(moved) * 0x1p112f;
}

}  // namespace kerneljudge::emulated

#define KJ_ONE __half
#define KJ_TWO __half2
#define KJ_RAW __half_raw
#define KJ_BOTH __half2half2
#define KJ_NAMED(before, after) before##half##after
#define KJ_MANTISSA_BITS 10
#define KJ_WIDENED(bits) kerneljudge_::widened_half(bits)
#ifdef __CUDA_NO_HALF_CONVERSIONS__
#define KJ_NO_CONVERSIONS 1
#endif
#ifdef __CUDA_NO_HALF_OPERATORS__
#define KJ_NO_OPERATORS 1
#endif
#ifdef __CUDA_NO_HALF2_OPERATORS__
#define KJ_NO_PAIR_OPERATORS 1
#endif
#include <emulated/narrow.h>

using half = __half;
using half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
