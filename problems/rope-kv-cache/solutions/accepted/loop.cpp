#include <cstdint>
#include <cstring>

// A bfloat16 is the upper half of a float32.
static float widen(uint16_t bits) { return __builtin_bit_cast(float, uint32_t(bits) << 16); }

static uint16_t narrow(float value) {
  const auto bits = __builtin_bit_cast(uint32_t, value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static void rotate(const uint16_t* from, uint16_t* to, int heads, const float* cos_sin) {
  for (int head = 0; head < heads; ++head, from += 128, to += 128) {
#pragma omp simd
    for (int j = 0; j < 64; ++j) {
      const float low = widen(from[j]), high = widen(from[64 + j]), c = cos_sin[j], s = cos_sin[64 + j];
      to[j] = narrow(low * c - high * s);
      to[64 + j] = narrow(high * c + low * s);
    }
  }
}

void solve(const uint16_t* q, const uint16_t* k, const uint16_t* v, const int64_t* positions, const int64_t* slots,
           const float* cos_sin, uint16_t* k_cache, uint16_t* v_cache, uint16_t* out, int tokens, int heads,
           int kv_heads) {
  const int64_t q_row = 128 * heads, kv_row = 128 * kv_heads;
  for (int token = 0; token < tokens; ++token) {
    const float* angles = cos_sin + 128 * positions[token];
    rotate(q + token * q_row, out + token * q_row, heads, angles);
    rotate(k + token * kv_row, k_cache + slots[token] * kv_row, kv_heads, angles);
    std::memcpy(v_cache + slots[token] * kv_row, v + token * kv_row, kv_row * sizeof *v);
  }
}
