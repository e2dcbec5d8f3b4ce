#pragma once

#include <cuda_fp16.h>

#define KJ_ONE __nv_bfloat16
#define KJ_TWO __nv_bfloat162
#define KJ_RAW __nv_bfloat16_raw
#define KJ_BOTH __bfloat162bfloat162
#define KJ_NAMED(before, after) before##bfloat16##after
#define KJ_MANTISSA_BITS 7
#define KJ_WIDENED(bits) __uint_as_float(unsigned(bits) << 16)
#ifdef __CUDA_NO_BFLOAT16_CONVERSIONS__
#define KJ_NO_CONVERSIONS 1
#endif
#ifdef __CUDA_NO_BFLOAT16_OPERATORS__
#define KJ_NO_OPERATORS 1
#endif
#ifdef __CUDA_NO_BFLOAT162_OPERATORS__
#define KJ_NO_PAIR_OPERATORS 1
#endif
#include <emulated/narrow.h>

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
