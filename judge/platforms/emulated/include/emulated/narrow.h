// One 16-bit number type and its pair. cuda_fp16.h and cuda_bf16.h each define the macros that start with KJ_ and
// include this file. KJ_ONE and KJ_TWO are the types, and KJ_NAMED(before, after) puts the type's word into a name.
// Those that start with KJ_NO_ follow the macros with which torch turns conversions and operators off.

#define KERNELJUDGE_NARROWED(value, r) KJ_ONE(KJ_RAW{kerneljudge_::narrow(value, KJ_MANTISSA_BITS, kerneljudge_::r)})

struct alignas(2) KJ_RAW {
  unsigned short x;
};

struct alignas(2) KJ_ONE {
  KJ_ONE() = default;
  constexpr KJ_ONE(KJ_RAW raw) : __x(raw.x) {}
  KERNELJUDGE_INLINE operator KJ_RAW() const { return {__x}; }
#if !KJ_NO_CONVERSIONS
#define KERNELJUDGE_FROM(T) \
  KERNELJUDGE_INLINE KJ_ONE(T value) : __x(kerneljudge_::narrow(value, KJ_MANTISSA_BITS, kerneljudge_::rn)) {}
#define KERNELJUDGE_INTEGER(T) \
  KERNELJUDGE_FROM(T)          \
  KERNELJUDGE_INLINE operator T() const { return kerneljudge_::to_integer<T>(KJ_WIDENED(__x), kerneljudge_::rz); }
  KERNELJUDGE_FROM(float)
  KERNELJUDGE_FROM(double)
  KERNELJUDGE_INTEGER(short)
  KERNELJUDGE_INTEGER(unsigned short)
  KERNELJUDGE_INTEGER(int)
  KERNELJUDGE_INTEGER(unsigned)
  KERNELJUDGE_INTEGER(long)
  KERNELJUDGE_INTEGER(unsigned long)
  KERNELJUDGE_INTEGER(long long)
  KERNELJUDGE_INTEGER(unsigned long long)
#undef KERNELJUDGE_INTEGER
#undef KERNELJUDGE_FROM
  KERNELJUDGE_INLINE operator float() const { return KJ_WIDENED(__x); }
  KERNELJUDGE_INLINE operator signed char() const { return kerneljudge_::to_integer<signed char>(*this, kerneljudge_::rz); }
  KERNELJUDGE_INLINE operator unsigned char() const { return kerneljudge_::to_integer<unsigned char>(*this, kerneljudge_::rz); }
  KERNELJUDGE_INLINE operator bool() const { return __x & 0x7fff; }
  // g++ finds the way to a double ambiguous, where nvcc goes through float.
  template <typename T, typename = std::enable_if_t<std::is_same_v<T, double>>>
  KERNELJUDGE_INLINE operator T() const { return KJ_WIDENED(__x); }
#endif
  unsigned short __x;
};

struct alignas(4) KJ_TWO {
  KJ_TWO() = default;
  constexpr KJ_TWO(const KJ_ONE& x, const KJ_ONE& y) : x(x), y(y) {}
  KJ_ONE x, y;
};

KERNELJUDGE_INLINE float KJ_NAMED(__, 2float)(KJ_ONE a) { return KJ_WIDENED(a.__x); }
#define KJ_WIDE(a) double(KJ_WIDENED((a).__x))
#define KJ_NEAREST(value) KERNELJUDGE_NARROWED(value, rn)
inline KJ_ONE KJ_NAMED(__float2, )(float a) { return KJ_NEAREST(a); }
inline KJ_ONE KJ_NAMED(__double2, )(double a) { return KJ_NEAREST(a); }

#define KERNELJUDGE_INTEGER(name, T, r)                                                                            \
  inline T KJ_NAMED(__, 2##name##_##r)(KJ_ONE a) { return kerneljudge_::to_integer<T>(KJ_WIDE(a), kerneljudge_::r); }          \
  inline KJ_ONE KJ_NAMED(__##name##2, _##r)(T a) { return KERNELJUDGE_NARROWED(a, r); }
#define KERNELJUDGE_DIRECTED(r)                                                      \
  inline KJ_ONE KJ_NAMED(__float2, _##r)(float a) { return KERNELJUDGE_NARROWED(a, r); }   \
  KERNELJUDGE_INTEGER(short, short, r)                                               \
  KERNELJUDGE_INTEGER(ushort, unsigned short, r)                                     \
  KERNELJUDGE_INTEGER(int, int, r)                                                   \
  KERNELJUDGE_INTEGER(uint, unsigned, r)                                             \
  KERNELJUDGE_INTEGER(ll, long long, r)                                              \
  KERNELJUDGE_INTEGER(ull, unsigned long long, r)
KERNELJUDGE_EACH_ROUNDING(KERNELJUDGE_DIRECTED)
#undef KERNELJUDGE_DIRECTED
#undef KERNELJUDGE_INTEGER
KERNELJUDGE_SAME_BITS(KJ_NAMED(__, _as_short), KJ_ONE, short)
KERNELJUDGE_SAME_BITS(KJ_NAMED(__, _as_ushort), KJ_ONE, unsigned short)
KERNELJUDGE_SAME_BITS(KJ_NAMED(__short_as_, ), short, KJ_ONE)
KERNELJUDGE_SAME_BITS(KJ_NAMED(__ushort_as_, ), unsigned short, KJ_ONE)

KERNELJUDGE_INLINE KJ_TWO KJ_NAMED(make_, 2)(KJ_ONE x, KJ_ONE y) { return {x, y}; }
KERNELJUDGE_INLINE KJ_TWO KJ_NAMED(__halves2, 2)(KJ_ONE x, KJ_ONE y) { return {x, y}; }
KERNELJUDGE_INLINE KJ_TWO KJ_BOTH(KJ_ONE a) { return {a, a}; }
KERNELJUDGE_INLINE KJ_TWO KJ_NAMED(__float2, 2_rn)(float a) { return {KJ_NEAREST(a), KJ_NEAREST(a)}; }
KERNELJUDGE_INLINE KJ_TWO KJ_NAMED(__floats2, 2_rn)(float x, float y) { return {KJ_NEAREST(x), KJ_NEAREST(y)}; }
KERNELJUDGE_INLINE KJ_TWO KJ_NAMED(__float22, 2_rn)(float2 a) { return {KJ_NEAREST(a.x), KJ_NEAREST(a.y)}; }
KERNELJUDGE_INLINE float2 KJ_NAMED(__, 22float2)(KJ_TWO a) { return {KJ_WIDENED(a.x.__x), KJ_WIDENED(a.y.__x)}; }
KERNELJUDGE_INLINE float __low2float(KJ_TWO a) { return KJ_WIDENED(a.x.__x); }
KERNELJUDGE_INLINE float __high2float(KJ_TWO a) { return KJ_WIDENED(a.y.__x); }
KERNELJUDGE_INLINE KJ_ONE KJ_NAMED(__low2, )(KJ_TWO a) { return a.x; }
KERNELJUDGE_INLINE KJ_ONE KJ_NAMED(__high2, )(KJ_TWO a) { return a.y; }
KERNELJUDGE_INLINE KJ_TWO KJ_NAMED(__low2, 2)(KJ_TWO a) { return {a.x, a.x}; }
KERNELJUDGE_INLINE KJ_TWO KJ_NAMED(__high2, 2)(KJ_TWO a) { return {a.y, a.y}; }
KERNELJUDGE_INLINE KJ_TWO KJ_NAMED(__lows2, 2)(KJ_TWO a, KJ_TWO b) { return {a.x, b.x}; }
KERNELJUDGE_INLINE KJ_TWO KJ_NAMED(__highs2, 2)(KJ_TWO a, KJ_TWO b) { return {a.y, b.y}; }
KERNELJUDGE_INLINE KJ_TWO __lowhigh2highlow(KJ_TWO a) { return {a.y, a.x}; }

// Each is worked out in double and rounded once.
#define KERNELJUDGE_OF_1(one, two, value)                            \
  KERNELJUDGE_INLINE KJ_ONE one(KJ_ONE a) { const double x = KJ_WIDE(a); return KJ_NEAREST(value); } \
  KERNELJUDGE_INLINE KJ_TWO two(KJ_TWO a) { return {one(a.x), one(a.y)}; }
#define KERNELJUDGE_OF_2(one, two, value)                                                \
  KERNELJUDGE_INLINE KJ_ONE one(KJ_ONE a, KJ_ONE b) { const double x = KJ_WIDE(a), y = KJ_WIDE(b); return KJ_NEAREST(value); } \
  KERNELJUDGE_INLINE KJ_TWO two(KJ_TWO a, KJ_TWO b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define KERNELJUDGE_OF_3(one, two, value)                                                                    \
  KERNELJUDGE_INLINE KJ_ONE one(KJ_ONE a, KJ_ONE b, KJ_ONE c) { const double x = KJ_WIDE(a) * KJ_WIDE(b) + KJ_WIDE(c); return KJ_NEAREST(value); }  \
  KERNELJUDGE_INLINE KJ_TWO two(KJ_TWO a, KJ_TWO b, KJ_TWO c) { return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)}; }
#define KERNELJUDGE_MATH(name) KERNELJUDGE_OF_1(h##name, h2##name, name(x))
#define KERNELJUDGE_ARITHMETIC(name, sign)                             \
  KERNELJUDGE_OF_2(__h##name, __h##name##2, x sign y)                  \
  KERNELJUDGE_OF_2(__h##name##_rn, __h##name##2_rn, x sign y)          \
  KERNELJUDGE_OF_2(__h##name##_sat, __h##name##2_sat, fmin(fmax(x sign y, 0.0), 1.0))
#define KERNELJUDGE_COMPARISON(name, value)                                                                  \
  KERNELJUDGE_INLINE bool __h##name(KJ_ONE a, KJ_ONE b) { const double x = KJ_WIDE(a), y = KJ_WIDE(b); return value; }         \
  KERNELJUDGE_INLINE KJ_TWO __h##name##2(KJ_TWO a, KJ_TWO b) { return {KJ_NEAREST(__h##name(a.x, b.x)), KJ_NEAREST(__h##name(a.y, b.y))}; } \
  KERNELJUDGE_INLINE bool __hb##name##2(KJ_TWO a, KJ_TWO b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }
KERNELJUDGE_MATH(ceil) KERNELJUDGE_MATH(floor) KERNELJUDGE_MATH(rint) KERNELJUDGE_MATH(trunc)
KERNELJUDGE_MATH(sin) KERNELJUDGE_MATH(cos) KERNELJUDGE_MATH(tanh) KERNELJUDGE_MATH(sqrt) KERNELJUDGE_MATH(rsqrt)
KERNELJUDGE_MATH(exp) KERNELJUDGE_MATH(exp2) KERNELJUDGE_MATH(exp10)
KERNELJUDGE_MATH(log) KERNELJUDGE_MATH(log2) KERNELJUDGE_MATH(log10)
KERNELJUDGE_OF_1(hrcp, h2rcp, 1 / x)
KERNELJUDGE_OF_1(__hneg, __hneg2, -x)
KERNELJUDGE_OF_1(__habs, __habs2, fabs(x))
KERNELJUDGE_ARITHMETIC(add, +)
KERNELJUDGE_ARITHMETIC(sub, -)
KERNELJUDGE_ARITHMETIC(mul, *)
KERNELJUDGE_OF_2(__hdiv, __h2div, x / y)
KERNELJUDGE_OF_2(__hmax, __hmax2, fmax(x, y))
KERNELJUDGE_OF_2(__hmin, __hmin2, fmin(x, y))
KERNELJUDGE_OF_2(__hmax_nan, __hmax2_nan, x != x || x > y ? x : y)
KERNELJUDGE_OF_2(__hmin_nan, __hmin2_nan, x != x || x < y ? x : y)
KERNELJUDGE_OF_3(__hfma, __hfma2, x)
KERNELJUDGE_OF_3(__hfma_sat, __hfma2_sat, fmin(fmax(x, 0.0), 1.0))
KERNELJUDGE_OF_3(__hfma_relu, __hfma2_relu, x < 0 ? 0 : x)
KERNELJUDGE_COMPARISON(eq, x == y)
KERNELJUDGE_COMPARISON(ne, x < y || x > y)
KERNELJUDGE_COMPARISON(neu, x != y)
KERNELJUDGE_COMPARISON(lt, x < y)
KERNELJUDGE_COMPARISON(le, x <= y)
KERNELJUDGE_COMPARISON(gt, x > y)
KERNELJUDGE_COMPARISON(ge, x >= y)
KERNELJUDGE_INLINE bool __hisnan(KJ_ONE a) { return isnan(KJ_WIDE(a)); }
KERNELJUDGE_INLINE int __hisinf(KJ_ONE a) { return __builtin_isinf_sign(KJ_WIDE(a)); }

#define KERNELJUDGE_OPERATOR(T, sign, function)                                                 \
  KERNELJUDGE_INLINE T operator sign(const T& a, const T& b) { return function(a, b); }         \
  KERNELJUDGE_INLINE T& operator sign##=(T& a, const T& b) { return a = function(a, b); }
#define KERNELJUDGE_RELATION(T, sign, function) \
  KERNELJUDGE_INLINE bool operator sign(const T& a, const T& b) { return function(a, b); }
#define KERNELJUDGE_OPERATORS(T, all, pair, divide)                      \
  KERNELJUDGE_OPERATOR(T, +, __hadd##pair)                               \
  KERNELJUDGE_OPERATOR(T, -, __hsub##pair)                               \
  KERNELJUDGE_OPERATOR(T, *, __hmul##pair)                               \
  KERNELJUDGE_OPERATOR(T, /, divide)                                     \
  KERNELJUDGE_RELATION(T, ==, __h##all##eq##pair)                        \
  KERNELJUDGE_RELATION(T, !=, __h##all##neu##pair)                       \
  KERNELJUDGE_RELATION(T, <, __h##all##lt##pair)                         \
  KERNELJUDGE_RELATION(T, <=, __h##all##le##pair)                        \
  KERNELJUDGE_RELATION(T, >, __h##all##gt##pair)                         \
  KERNELJUDGE_RELATION(T, >=, __h##all##ge##pair)                        \
  KERNELJUDGE_INLINE T operator+(const T& a) { return a; }               \
  KERNELJUDGE_INLINE T operator-(const T& a) { return __hneg##pair(a); }
#if !KJ_NO_OPERATORS
KERNELJUDGE_OPERATORS(KJ_ONE, , , __hdiv)
#endif
#if !KJ_NO_PAIR_OPERATORS
KERNELJUDGE_OPERATORS(KJ_TWO, b, 2, __h2div)
#endif

KERNELJUDGE_SHUFFLES(KJ_ONE)
KERNELJUDGE_SHUFFLES(KJ_TWO)
KERNELJUDGE_ATOMIC_NAMED(atomicAdd, KJ_ONE, true, __hadd(old, value), KJ_ONE value)
KERNELJUDGE_ATOMIC_NAMED(atomicAdd, KJ_TWO, true, __hadd2(old, value), KJ_TWO value)

#undef KJ_WIDE
#undef KJ_NEAREST
#undef KJ_ONE
#undef KJ_TWO
#undef KJ_RAW
#undef KJ_BOTH
#undef KJ_NAMED
#undef KJ_WIDENED
#undef KJ_MANTISSA_BITS
#undef KJ_NO_CONVERSIONS
#undef KJ_NO_OPERATORS
#undef KJ_NO_PAIR_OPERATORS
