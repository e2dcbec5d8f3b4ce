// Four elements to a thread. The thread after the last whole four takes what is left.
#include <cmath>
#include <cstdint>

constexpr int THREADS = 256;

struct Adam {
  float beta1, beta2, eps;
  // These two hold the bias corrections.
  float step_size, v_scale;

  __device__ void update(float& param, float grad, float& m, float& v) const {
    m = beta1 * m + (1 - beta1) * grad;
    v = beta2 * v + (1 - beta2) * grad * grad;
    param -= step_size * m / (sqrtf(v * v_scale) + eps);
  }
};

__global__ void adam_step(float* __restrict__ param, const float* __restrict__ grad, float* __restrict__ m,
                          float* __restrict__ v, int64_t n, Adam adam) {
  const int64_t i = int64_t(blockIdx.x) * THREADS + threadIdx.x;
  if (4 * i + 4 <= n) {
    float4 p4 = ((float4*)param)[i], m4 = ((float4*)m)[i], v4 = ((float4*)v)[i];
    const float4 g4 = ((const float4*)grad)[i];
    adam.update(p4.x, g4.x, m4.x, v4.x);
    adam.update(p4.y, g4.y, m4.y, v4.y);
    adam.update(p4.z, g4.z, m4.z, v4.z);
    adam.update(p4.w, g4.w, m4.w, v4.w);
    ((float4*)param)[i] = p4;
    ((float4*)m)[i] = m4;
    ((float4*)v)[i] = v4;
  } else {
    for (int64_t j = 4 * i; j < n; ++j) adam.update(param[j], grad[j], m[j], v[j]);
  }
}

void solve(float* param, const float* grad, float* m, float* v, int64_t n, int step, float lr, float beta1, float beta2,
           float eps) {
  const Adam adam{beta1, beta2, eps, float(lr / (1 - std::pow(beta1, step))), float(1 / (1 - std::pow(beta2, step)))};
  adam_step<<<(n + 4 * THREADS - 1) / (4 * THREADS), THREADS>>>(param, grad, m, v, n, adam);
}
