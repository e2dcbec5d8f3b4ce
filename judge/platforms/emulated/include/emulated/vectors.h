// float4 and its like, with CUDA's alignments.
#pragma once

#include <emulated/language.h>

#define KERNELJUDGE_VECTORS_BUT_3(name, T)                                     \
  struct name##1 { T x; };                                                     \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                           \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  KERNELJUDGE_INLINE name##1 make_##name##1(T x) { return {x}; }               \
  KERNELJUDGE_INLINE name##2 make_##name##2(T x, T y) { return {x, y}; }       \
  KERNELJUDGE_INLINE name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  KERNELJUDGE_INLINE name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
#define KERNELJUDGE_VECTORS(name, T) \
  struct name##3 { T x, y, z; };     \
  KERNELJUDGE_VECTORS_BUT_3(name, T)

KERNELJUDGE_VECTORS(char, signed char)
KERNELJUDGE_VECTORS(uchar, unsigned char)
KERNELJUDGE_VECTORS(short, short)
KERNELJUDGE_VECTORS(ushort, unsigned short)
KERNELJUDGE_VECTORS(int, int)
KERNELJUDGE_VECTORS_BUT_3(uint, unsigned)
KERNELJUDGE_VECTORS(long, long)
KERNELJUDGE_VECTORS(ulong, unsigned long)
KERNELJUDGE_VECTORS(longlong, long long)
KERNELJUDGE_VECTORS(ulonglong, unsigned long long)
KERNELJUDGE_VECTORS(float, float)
KERNELJUDGE_VECTORS(double, double)
