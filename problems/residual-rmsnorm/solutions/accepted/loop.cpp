#include <cmath>
#include <cstdint>

// A bfloat16 is the upper half of a float32.
static float widen(uint16_t bits) { return __builtin_bit_cast(float, uint32_t(bits) << 16); }

static uint16_t narrow(float value) {
  const auto bits = __builtin_bit_cast(uint32_t, value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

void solve(const uint16_t* x, uint16_t* residual, const uint16_t* weight, uint16_t* y, int rows, int width, float eps) {
  for (int row = 0; row < rows; ++row, x += width, residual += width, y += width) {
    float squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int i = 0; i < width; ++i) {
      const float sum = widen(residual[i]) + widen(x[i]);
      residual[i] = narrow(sum);
      squares += sum * sum;
    }
    const float scale = 1 / std::sqrt(squares / width + eps);
#pragma omp simd
    for (int i = 0; i < width; ++i) y[i] = narrow(widen(residual[i]) * scale * widen(weight[i]));
  }
}
