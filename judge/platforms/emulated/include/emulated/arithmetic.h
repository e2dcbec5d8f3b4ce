// The functions that CUDA adds to C's math library. The fast ones are as exact here as the slow ones.
#pragma once

#include <math.h>
#include <stdlib.h>

#include <emulated/language.h>

// glibc declares these names, and exports none of them.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf
#define __powf(x, y) exp2f((y) * log2f(x))

#define KERNELJUDGE_REAL(name, value)                \
  inline double name(double x) { return value; }     \
  inline float name##f(float x) { return name(double(x)); }
#if !__GLIBC_PREREQ(2, 41)
KERNELJUDGE_REAL(sinpi, sin(M_PI * remainder(x, 2)))
KERNELJUDGE_REAL(cospi, cos(M_PI * remainder(x, 2)))
#endif
#if !__GLIBC_PREREQ(2, 42)
KERNELJUDGE_REAL(rsqrt, 1 / sqrt(x))
#endif
KERNELJUDGE_REAL(rcbrt, 1 / cbrt(x))
KERNELJUDGE_REAL(normcdf, erfc(-x * M_SQRT1_2) / 2)
inline float rsqrt(float x) { return rsqrtf(x); }
inline float normcdf(float x) { return normcdff(x); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline float rhypotf(float x, float y) { return 1 / hypotf(x, y); }
inline float norm3df(float x, float y, float z) { return hypot(hypot(double(x), y), z); }
inline float rnorm3df(float x, float y, float z) { return 1 / norm3df(x, y, z); }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return fabsf(y) > 0x1p126f ? x * 0 : x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }

#define KERNELJUDGE_EXTREMES(A, B, T)                                 \
  KERNELJUDGE_INLINE T min(A a, B b) { return (T)a < (T)b ? a : b; }  \
  KERNELJUDGE_INLINE T max(A a, B b) { return (T)a > (T)b ? a : b; }
#define KERNELJUDGE_INTEGER_EXTREMES(T)                    \
  KERNELJUDGE_EXTREMES(T, T, T)                            \
  KERNELJUDGE_EXTREMES(unsigned T, unsigned T, unsigned T) \
  KERNELJUDGE_EXTREMES(T, unsigned T, unsigned T)          \
  KERNELJUDGE_EXTREMES(unsigned T, T, unsigned T)
#define KERNELJUDGE_REAL_EXTREMES(A, B, T)                          \
  KERNELJUDGE_INLINE T min(A a, B b) { return fmin(T(a), T(b)); }   \
  KERNELJUDGE_INLINE T max(A a, B b) { return fmax(T(a), T(b)); }
KERNELJUDGE_INTEGER_EXTREMES(int)
KERNELJUDGE_INTEGER_EXTREMES(long)
KERNELJUDGE_INTEGER_EXTREMES(long long)
KERNELJUDGE_REAL_EXTREMES(float, float, float)
KERNELJUDGE_REAL_EXTREMES(double, double, double)
KERNELJUDGE_REAL_EXTREMES(float, double, double)
KERNELJUDGE_REAL_EXTREMES(double, float, double)
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }

namespace kerneljudge::emulated {

// A value out of range gives the nearest integer that there is, and a NaN gives 0.
template <typename T>
T to_integer(double x, Rounding rounding) {
  constexpr bool is_signed = T(-1) < 0;
  constexpr T most = T(~0ull >> (64 - 8 * sizeof(T) + is_signed)), least = is_signed ? -most - 1 : 0;
  x = rounding == rn ? rint(x) : rounding == rz ? trunc(x) : rounding == rd ? floor(x) : ceil(x);
  return x != x ? 0 : x >= double(most) ? most : x <= double(least) ? least : T(x);
}

}  // namespace kerneljudge::emulated

#define KERNELJUDGE_EACH_ROUNDING(define) define(rn) define(rz) define(rd) define(ru)
#define KERNELJUDGE_ROUNDED(value, r) kerneljudge_::to_float(value, kerneljudge_::r)
#define KERNELJUDGE_CONVERSIONS_OF(name, T, r)                                                          \
  inline T __float2##name##_##r(float x) { return kerneljudge_::to_integer<T>(x, kerneljudge_::r); }    \
  inline T __double2##name##_##r(double x) { return kerneljudge_::to_integer<T>(x, kerneljudge_::r); }  \
  inline float __##name##2float_##r(T x) { return KERNELJUDGE_ROUNDED(x, r); }
#define KERNELJUDGE_WITH_ROUNDING(r)                                                                             \
  KERNELJUDGE_CONVERSIONS_OF(int, int, r)                                                                        \
  KERNELJUDGE_CONVERSIONS_OF(uint, unsigned, r)                                                                  \
  KERNELJUDGE_CONVERSIONS_OF(ll, long long, r)                                                                   \
  KERNELJUDGE_CONVERSIONS_OF(ull, unsigned long long, r)                                                         \
  inline float __double2float_##r(double x) { return KERNELJUDGE_ROUNDED(x, r); }                                \
  inline float __fadd_##r(float x, float y) { return KERNELJUDGE_ROUNDED((long double)x + y, r); }               \
  inline float __fsub_##r(float x, float y) { return KERNELJUDGE_ROUNDED((long double)x - y, r); }               \
  inline float __fmul_##r(float x, float y) { return KERNELJUDGE_ROUNDED((long double)x * y, r); }               \
  inline float __fdiv_##r(float x, float y) { return KERNELJUDGE_ROUNDED((long double)x / y, r); }               \
  inline float __frcp_##r(float x) { return KERNELJUDGE_ROUNDED(1.0L / x, r); }                                  \
  inline float __fsqrt_##r(float x) { return KERNELJUDGE_ROUNDED(sqrtl(x), r); }                                 \
  inline float __fmaf_##r(float x, float y, float z) { return KERNELJUDGE_ROUNDED((long double)x * y + z, r); }
KERNELJUDGE_EACH_ROUNDING(KERNELJUDGE_WITH_ROUNDING)
inline double __dadd_rn(double x, double y) { return x + y; }
inline double __dsub_rn(double x, double y) { return x - y; }
inline double __dmul_rn(double x, double y) { return x * y; }
inline double __ddiv_rn(double x, double y) { return x / y; }
inline double __drcp_rn(double x) { return 1 / x; }
inline double __dsqrt_rn(double x) { return sqrt(x); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }
inline double __int2double_rn(int x) { return x; }
inline double __uint2double_rn(unsigned x) { return x; }
inline double __ll2double_rn(long long x) { return x; }

#define KERNELJUDGE_SAME_BITS(name, From, To) \
  KERNELJUDGE_INLINE To name(From x) { return kerneljudge_::same_bits<To>(x); }
KERNELJUDGE_SAME_BITS(__float_as_int, float, int)
KERNELJUDGE_SAME_BITS(__float_as_uint, float, unsigned)
KERNELJUDGE_SAME_BITS(__int_as_float, int, float)
KERNELJUDGE_SAME_BITS(__uint_as_float, unsigned, float)
KERNELJUDGE_SAME_BITS(__double_as_longlong, double, long long)
KERNELJUDGE_SAME_BITS(__longlong_as_double, long long, double)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return __longlong_as_double((long long)high << 32 | unsigned(low)); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline unsigned long long __brevll(unsigned long long x) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; ++bit) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline int __mul24(int x, int y) { return (x << 8 >> 8) * (y << 8 >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __mulhi(int x, int y) { return (long long)x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return (unsigned long long)x * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return __int128(x) * y >> 64; }
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) { return __uint128_t(x) * y >> 64; }
inline unsigned __sad(int x, int y, unsigned z) { return llabs((long long)x - y) + z; }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return llabs((long long)x - y) + z; }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) {
  return ((unsigned long long)high << 32 | low) >> by % 32;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) {
  return ((unsigned long long)high << 32 | low) << by % 32 >> 32;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choice) {
  const unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned chosen = 0;
  for (int i = 0; i < 4; ++i) chosen |= (bytes >> 8 * (choice >> 4 * i & 7) & 0xff) << 8 * i;
  return chosen;
}
inline int __dp4a(int x, int y, int sum) {
  for (int bit = 0; bit < 32; bit += 8) sum += (signed char)(x >> bit) * (signed char)(y >> bit);
  return sum;
}
inline unsigned __dp4a(unsigned x, unsigned y, unsigned sum) {
  for (int bit = 0; bit < 32; bit += 8) sum += (x >> bit & 0xff) * (y >> bit & 0xff);
  return sum;
}
