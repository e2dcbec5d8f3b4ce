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

// The timer of some cards ticks only once in a microsecond, so the count of cycles starts and ends on a tick.
extern "C" __global__ void clock_rate(u64* megahertz, u64 nanoseconds) {
  const u64 before = now();
  u64 start, end;
  while ((start = now()) == before) {}
  const u64 cycles = clock64();
  while ((end = now()) - start < nanoseconds) {}
  *megahertz = (clock64() - cycles) * 1000 / (end - start);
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

// Since Ampere, a line that is marked "evict last" survives any number of plain writes. Only other such lines displace
// it. So the referee first marks its own, and `flush` takes those marks off again.
extern "C" __global__ void displace(uint4* buffer, u64 words) {
#if __CUDA_ARCH__ >= 800
  u64 policy;
  asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  EACH(i, words) {
    asm volatile("st.global.L2::cache_hint.v4.u32 [%0], {0, 0, 0, 0}, %1;" ::"l"(buffer + i), "l"(policy) : "memory");
  }
#endif
}

extern "C" __global__ void flush(uint4* buffer, u64 words, u64 marked_words) {
  EACH(i, words) {
#if __CUDA_ARCH__ >= 800
    if (i < marked_words && i % (128 / sizeof(uint4)) == 0) {
      asm volatile("applypriority.global.L2::evict_normal [%0], 128;" ::"l"(buffer + i) : "memory");
    }
#endif
    buffer[i] = make_uint4(0, 0, 0, 0);
  }
}

// The elements that a thread reads at once, so that enough loads are in flight.
constexpr int AT_ONCE = 4;

__device__ float from_half(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// One choice of type for all of them. With a choice for each, the compiler takes four seconds.
__device__ void load(double* values, const void* from, u64 type, const u64* at) {
  if (type == 0) {
    for (int k = 0; k < AT_ONCE; k++) values[k] = ((const double*)from)[at[k]];
  } else if (type == 1) {
    for (int k = 0; k < AT_ONCE; k++) values[k] = ((const float*)from)[at[k]];
  } else {
    for (int k = 0; k < AT_ONCE; k++) {
      const unsigned short bits = ((const unsigned short*)from)[at[k]];
      values[k] = type == 2 ? from_half(bits) : __uint_as_float((unsigned)bits << 16);
    }
  }
}

// The six figures of `Bound._figures` in one pass: three maxima, from zero up, and three sums. A NaN shows in the sums.
extern "C" __global__ void errors(double* figures, const void* got, u64 got_type, const void* reference,
                                  u64 reference_type, const void* truth, u64 truth_type, u64 count, double scale,
                                  double rtol) {
  double own[6] = {};
  const u64 step = gridDim.x * (u64)blockDim.x;
#pragma unroll 1
  for (u64 first = blockIdx.x * (u64)blockDim.x + threadIdx.x; first < count; first += AT_ONCE * step) {
    u64 at[AT_ONCE];
    double values[AT_ONCE], references[AT_ONCE], truths[AT_ONCE];
    for (int k = 0; k < AT_ONCE; k++) at[k] = min(first + k * step, count - 1);
    load(values, got, got_type, at);
    load(references, reference, reference_type, at);
    // If it is the reference, these loads hit the cache.
    load(truths, truth, truth_type, at);
#pragma unroll
    for (int k = 0; k < AT_ONCE; k++) {
      if (first + k * step >= count) break;
      const double right = truths[k];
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
#pragma unroll 1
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
