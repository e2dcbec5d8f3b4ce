// Rounding to a narrower type, in each of CUDA's four directions.
#include <math.h>
#include <string.h>

#include "state.h"

namespace kerneljudge::emulated {

unsigned short narrow(double value, int mantissa_bits, Rounding rounding) {
  if (value != value) return 0x7fff;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  const bool negative = bits >> 63, away = rounding == (negative ? rd : ru);
  const unsigned sign = negative << 15, infinity = 0x7fff >> mantissa_bits << mantissa_bits;
  if (value == 0 || isinf(value)) return sign | (value ? infinity : 0);
  const int bias = (1 << (14 - mantissa_bits)) - 1, exponent = int(bits >> 52 & 0x7ff) - 1023 + bias;
  const uint64_t mantissa = (bits & ((1ull << 52) - 1)) | 1ull << 52;
  const int wanted = 52 - mantissa_bits + (exponent < 1 ? 1 - exponent : 0), dropped = wanted < 63 ? wanted : 63;
  const uint64_t kept = mantissa >> dropped, rest = mantissa - (kept << dropped), half = 1ull << (dropped - 1);
  const bool up = rounding == rn ? rest > half || (rest == half && kept % 2) : away && rest;
  // The mantissa's leading bit, and a carry out of it, each add one to the exponent.
  const uint64_t result = (exponent < 1 ? 0 : uint64_t(exponent - 1) << mantissa_bits) + kept + up;
  return sign | (result < infinity ? result : rounding == rn || away ? infinity : infinity - 1);
}

float to_float(long double value, Rounding rounding) {
  const float nearest = value;
  if (rounding == rz) rounding = value < 0 ? ru : rd;
  if (rounding == rd && nearest > value) return nextafterf(nearest, -INFINITY);
  return rounding == ru && nearest < value ? nextafterf(nearest, INFINITY) : nearest;
}

}  // namespace kerneljudge::emulated
