// The clock's kernels. Every argument is 64 bits wide. Copies are kernels because copy engines run beside other
// contexts, and the clock rests on the fact that two contexts never hold the multiprocessors at once.

typedef unsigned long long u64;

__device__ u64 now() {
  u64 time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

#define EACH(i, count) \
  for (u64 i = blockIdx.x * (u64)blockDim.x + threadIdx.x; i < count; i += gridDim.x * (u64)blockDim.x)

extern "C" __global__ void stamp(u64* time) { *time = now(); }

extern "C" __global__ void open_gate(u64* time, volatile unsigned* gate, u64 number) {
  *time = now();
  *gate = (unsigned)number;
}

struct Copy {
  uint4* target;
  const uint4* source;
  u64 words;
  // If set, the player wrote the source's offset there. That is the player's word, so it is kept in bounds.
  const u64* told;
  u64 last_word;
};

// One launch for all tensors of a call, since a stream that is held takes only about a thousand.
extern "C" __global__ void copy(const Copy* copies, u64 count) {
  for (u64 number = 0; number < count; number++) {
    const Copy each = copies[number];
    const uint4* source = each.source + (each.told ? min(*each.told / sizeof(uint4), each.last_word) : 0);
    EACH(i, each.words) each.target[i] = source[i];
  }
}

extern "C" __global__ void flush(uint4* buffer, u64 words) {
  EACH(i, words) buffer[i] = make_uint4(0, 0, 0, 0);
}

__device__ double load(const void* values, u64 type, u64 i) {
  if (type == 0) return ((const double*)values)[i];
  if (type == 1) return ((const float*)values)[i];
  const unsigned short bits = ((const unsigned short*)values)[i];
  if (type == 3) return __uint_as_float((unsigned)bits << 16);
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// The six figures of `Bound._figures` in one pass: three maxima, from zero up, and three sums. A NaN shows in the sums.
extern "C" __global__ void errors(double* figures, const void* got, u64 got_type, const void* reference,
                                  u64 reference_type, const void* truth, u64 truth_type, u64 count, double scale,
                                  double rtol) {
  double own[6] = {};
  const u64 step = gridDim.x * (u64)blockDim.x;
  for (u64 first = blockIdx.x * (u64)blockDim.x + threadIdx.x; first < count; first += 4 * step) {
    double values[4] = {}, references[4] = {}, truths[4] = {};
#pragma unroll
    for (int k = 0; k < 4; k++) {
      const u64 i = first + k * step;
      if (i >= count) continue;
      values[k] = load(got, got_type, i);
      references[k] = load(reference, reference_type, i);
      if (truth != reference) truths[k] = load(truth, truth_type, i);
    }
#pragma unroll
    for (int k = 0; k < 4; k++) {
      const double right = truth == reference ? references[k] : truths[k];
      const double error = fabs(values[k] - right), distance = fabs(values[k] - references[k]);
      const double size = fmax(fabs(right), scale);
      // A division is slow, and a new maximum is rare.
      if (error > own[0] * size) own[0] = error / size;
      own[1] = fmax(own[1], distance - rtol * fabs(references[k]));
      own[2] = fmax(own[2], distance);
      own[3] += distance;
      own[4] += error * error;
      own[5] += right * right;
    }
  }
#pragma unroll
  for (int k = 0; k < 6; k++) {
    for (int lane = 16; lane; lane /= 2) {
      const double other = __shfl_down_sync(~0u, own[k], lane);
      own[k] = k < 3 ? fmax(own[k], other) : own[k] + other;
    }
    if (threadIdx.x % 32) continue;
    // Doubles that are not negative have the order of their bits.
    if (k < 3) atomicMax((u64*)figures + k, (u64)__double_as_longlong(own[k]));
    else atomicAdd(figures + k, own[k]);
  }
}

// Work of a known length, for the self-test: negates a value after so many nanoseconds.
extern "C" __global__ void spin(float* output, const float* input, u64 nanoseconds) {
  const u64 start = now();
  const float value = *input;
  while (now() - start < nanoseconds) {}
  *output = -value;
}
