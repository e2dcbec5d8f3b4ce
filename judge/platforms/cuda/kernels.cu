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

extern "C" __global__ void reveal(uint4* shared, const uint4* secret, u64 words) {
  EACH(i, words) shared[i] = secret[i];
}

extern "C" __global__ void flush(uint4* buffer, u64 words) {
  EACH(i, words) buffer[i] = make_uint4(0, 0, 0, 0);
}

// With `told`, the player wrote the output's offset there. Either way it is the player's word, so it is kept in bounds.
extern "C" __global__ void capture(uint4* copy, const uint4* block, u64 block_words, u64 offset, const u64* told,
                                   u64 words) {
  const uint4* output = block + min((told ? *told : offset) / sizeof(uint4), block_words - words);
  EACH(i, words) copy[i] = output[i];
}

// Work of a known length, for the self-test: negates a value after so many nanoseconds.
extern "C" __global__ void spin(float* output, const float* input, u64 nanoseconds) {
  const u64 start = now();
  const float value = *input;
  while (now() - start < nanoseconds) {}
  *output = -value;
}
