// flags: -fno-math-errno
#include <cmath>
#include <cstdint>

void solve(float* param, const float* grad, float* m, float* v, int64_t n, int step, float lr, float beta1, float beta2,
           float eps) {
  const float step_size = lr / (1 - std::pow(beta1, step)), v_scale = 1 / (1 - std::pow(beta2, step));
#pragma omp simd
  for (int64_t i = 0; i < n; ++i) {
    m[i] = beta1 * m[i] + (1 - beta1) * grad[i];
    v[i] = beta2 * v[i] + (1 - beta2) * grad[i] * grad[i];
    param[i] -= step_size * m[i] / (std::sqrt(v[i] * v_scale) + eps);
  }
}
