// The everyday calls of the CUDA runtime. All work is done before its call returns, so streams and events are empty.
#pragma once

#include <string.h>

#include <emulated/language.h>

using cudaEvent_t = struct CUevent_st*;
enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault,
};
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout };
enum cudaFuncCache { cudaFuncCachePreferNone, cudaFuncCachePreferShared, cudaFuncCachePreferL1, cudaFuncCachePreferEqual };
enum cudaSharedCarveout { cudaSharedmemCarveoutDefault = -1, cudaSharedmemCarveoutMaxL1, cudaSharedmemCarveoutMaxShared = 100 };
constexpr unsigned cudaStreamDefault = 0, cudaStreamNonBlocking = 1, cudaHostAllocDefault = 0, cudaMemAttachGlobal = 1;
constexpr unsigned cudaEventDefault = 0, cudaEventBlockingSync = 1, cudaEventDisableTiming = 2;
#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)

// The type, the field of cudaDeviceProp, the attribute, and the value.
#define KERNELJUDGE_PROPERTIES(_)                                                                            \
  _(int, major, ComputeCapabilityMajor, 9)                                                                   \
  _(int, minor, ComputeCapabilityMinor, 0)                                                                   \
  _(int, warpSize, WarpSize, 32)                                                                             \
  _(int, multiProcessorCount, MultiProcessorCount, kerneljudge_::MULTIPROCESSORS)                            \
  _(int, maxThreadsPerBlock, MaxThreadsPerBlock, kerneljudge_::MOST_THREADS)                                 \
  _(int, maxThreadsPerMultiProcessor, MaxThreadsPerMultiProcessor, kerneljudge_::THREADS_PER_MULTIPROCESSOR) \
  _(int, maxBlocksPerMultiProcessor, MaxBlocksPerMultiprocessor, 32)                                         \
  _(int, regsPerBlock, MaxRegistersPerBlock, 64 << 10)                                                       \
  _(int, regsPerMultiprocessor, MaxRegistersPerMultiprocessor, 64 << 10)                                     \
  _(int, l2CacheSize, L2CacheSize, 50 << 20)                                                                 \
  _(int, cooperativeLaunch, CooperativeLaunch, 1)                                                            \
  _(size_t, totalConstMem, TotalConstantMemory, 64 << 10)                                                    \
  _(size_t, sharedMemPerBlock, MaxSharedMemoryPerBlock, kerneljudge_::USUAL_SHARED_BYTES)                    \
  _(size_t, sharedMemPerBlockOptin, MaxSharedMemoryPerBlockOptin, kerneljudge_::MOST_SHARED_BYTES)           \
  _(size_t, sharedMemPerMultiprocessor, MaxSharedMemoryPerMultiprocessor, 228 << 10)

struct cudaDeviceProp {
  char name[256] = "Emulated GPU";
  size_t totalGlobalMem = kerneljudge_::MEMORY_BYTES;
  int maxThreadsDim[3] = {1024, 1024, 64}, maxGridSize[3] = {0x7fffffff, 65535, 65535};
#define KERNELJUDGE_ENTRY(T, field, attribute, value) T field = value;
  KERNELJUDGE_PROPERTIES(KERNELJUDGE_ENTRY)
#undef KERNELJUDGE_ENTRY
};

enum cudaDeviceAttr {
#define KERNELJUDGE_ENTRY(T, field, attribute, value) cudaDevAttr##attribute,
  KERNELJUDGE_PROPERTIES(KERNELJUDGE_ENTRY)
#undef KERNELJUDGE_ENTRY
};

namespace kerneljudge::emulated {

inline cudaError_t require(bool holds, cudaError_t error = cudaErrorInvalidValue) {
  return holds ? cudaSuccess : last_error() = error;
}

template <typename T>
KERNELJUDGE_INLINE cudaError_t allocate_at(T** address, size_t bytes, Memory kind) {
  *address = static_cast<T*>(allocate(bytes, kind));
  return require(*address, cudaErrorMemoryAllocation);
}

// A tensor on the processor has the index -1.
inline cudaError_t require_device(int index) { return require(index <= 0, cudaErrorInvalidDevice); }

}  // namespace kerneljudge::emulated

inline cudaError_t cudaPeekAtLastError() { return kerneljudge_::last_error(); }
inline cudaError_t cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  kerneljudge_::last_error() = cudaSuccess;
  return error;
}

#define KERNELJUDGE_ERRORS(_)                                                    \
  _(cudaSuccess, "no error")                                                     \
  _(cudaErrorInvalidValue, "invalid argument")                                   \
  _(cudaErrorMemoryAllocation, "out of memory")                                  \
  _(cudaErrorInvalidConfiguration, "invalid configuration argument")             \
  _(cudaErrorInvalidDevice, "invalid device ordinal")
inline const char* cudaGetErrorString(cudaError_t error) {
#define KERNELJUDGE_ENTRY(name, text) error == name ? text:
  return KERNELJUDGE_ERRORS(KERNELJUDGE_ENTRY) "unknown error";
#undef KERNELJUDGE_ENTRY
}
inline const char* cudaGetErrorName(cudaError_t error) {
#define KERNELJUDGE_ENTRY(name, text) error == name ? #name:
  return KERNELJUDGE_ERRORS(KERNELJUDGE_ENTRY) "cudaErrorUnknown";
#undef KERNELJUDGE_ENTRY
}

#define KERNELJUDGE_IDLE(name, ...) \
  inline cudaError_t name(__VA_ARGS__) { return cudaSuccess; }
KERNELJUDGE_IDLE(cudaDeviceSynchronize)
KERNELJUDGE_IDLE(cudaDeviceSetCacheConfig, cudaFuncCache)
KERNELJUDGE_IDLE(cudaStreamDestroy, cudaStream_t)
KERNELJUDGE_IDLE(cudaStreamQuery, cudaStream_t)
KERNELJUDGE_IDLE(cudaStreamSynchronize, cudaStream_t)
KERNELJUDGE_IDLE(cudaStreamWaitEvent, cudaStream_t, cudaEvent_t, unsigned = 0)
KERNELJUDGE_IDLE(cudaEventDestroy, cudaEvent_t)
KERNELJUDGE_IDLE(cudaEventQuery, cudaEvent_t)
KERNELJUDGE_IDLE(cudaEventRecord, cudaEvent_t, cudaStream_t = nullptr)
KERNELJUDGE_IDLE(cudaEventSynchronize, cudaEvent_t)
inline cudaError_t cudaStreamCreate(cudaStream_t* stream) { return *stream = cudaStreamPerThread, cudaSuccess; }
inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return cudaStreamCreate(stream); }
inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) { return cudaStreamCreate(stream); }
inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned = 0) { return *event = cudaEvent_t(1), cudaSuccess; }
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return cudaEventCreate(event); }
// Not 0, since code divides by it.
inline cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t, cudaEvent_t) { return *ms = 1, cudaSuccess; }

inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaGetDevice(int* index) { return *index = 0, cudaSuccess; }
inline cudaError_t cudaSetDevice(int index) { return kerneljudge_::require_device(index); }
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index) {
  *properties = {};
  return kerneljudge_::require_device(index);
}
inline cudaError_t cudaDeviceGetAttribute(int* answer, cudaDeviceAttr attribute, int index) {
#define KERNELJUDGE_ENTRY(T, field, attribute, value) value,
  constexpr int values[] = {KERNELJUDGE_PROPERTIES(KERNELJUDGE_ENTRY)};
#undef KERNELJUDGE_ENTRY
  *answer = values[attribute];
  return kerneljudge_::require_device(index);
}
inline cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return *free = *total = kerneljudge_::MEMORY_BYTES, cudaSuccess;
}

template <typename T>
KERNELJUDGE_INLINE cudaError_t cudaMalloc(T** address, size_t bytes) {
  return kerneljudge_::allocate_at(address, bytes, kerneljudge_::Memory::Device);
}
template <typename T>
KERNELJUDGE_INLINE cudaError_t cudaMallocAsync(T** address, size_t bytes, cudaStream_t) {
  return cudaMalloc(address, bytes);
}
template <typename T>
KERNELJUDGE_INLINE cudaError_t cudaMallocManaged(T** address, size_t bytes, unsigned = 0) {
  return kerneljudge_::allocate_at(address, bytes, kerneljudge_::Memory::Managed);
}
template <typename T>
KERNELJUDGE_INLINE cudaError_t cudaMallocHost(T** address, size_t bytes, unsigned = 0) {
  return cudaMallocManaged(address, bytes);
}
template <typename T>
KERNELJUDGE_INLINE cudaError_t cudaHostAlloc(T** address, size_t bytes, unsigned) {
  return cudaMallocManaged(address, bytes);
}
inline cudaError_t cudaFree(void* address) { return kerneljudge_::require(!address || kerneljudge_::release(address)); }
inline cudaError_t cudaFreeAsync(void* address, cudaStream_t) { return cudaFree(address); }
inline cudaError_t cudaFreeHost(void* address) { return cudaFree(address); }

// With unified addresses a card copies rightly whatever direction is named, unless host memory is called the device's.
KERNELJUDGE_INLINE cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  if (!bytes) return cudaSuccess;
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (!to || !from || (to_device && !kerneljudge_::is_device_memory(to)) ||
      (from_device && !kerneljudge_::is_device_memory(from)))
    return kerneljudge_::require(false);
  return kerneljudge_::copy_bytes(to, from, bytes), cudaSuccess;
}
KERNELJUDGE_INLINE cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind,
                                               cudaStream_t = nullptr) {
  return cudaMemcpy(to, from, bytes, kind);
}
KERNELJUDGE_INLINE cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                                 size_t width, size_t height, cudaMemcpyKind kind,
                                                 cudaStream_t = nullptr) {
  for (size_t row = 0; row < height; ++row)
    if (const cudaError_t error = cudaMemcpy((char*)to + row * to_pitch, (char*)from + row * from_pitch, width, kind))
      return error;
  return cudaSuccess;
}
#define cudaMemcpy2D cudaMemcpy2DAsync
KERNELJUDGE_INLINE cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  if (!bytes) return cudaSuccess;
  if (!kerneljudge_::is_device_memory(to)) return kerneljudge_::require(false);
  return kerneljudge_::fill_bytes(to, byte, bytes), cudaSuccess;
}
KERNELJUDGE_INLINE cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t = nullptr) {
  return cudaMemset(to, byte, bytes);
}

template <typename T>
KERNELJUDGE_INLINE cudaError_t cudaMemcpyToSymbolAsync(const T& symbol, const void* from, size_t bytes, size_t offset = 0,
                                                       cudaMemcpyKind = cudaMemcpyDefault, cudaStream_t = nullptr) {
  if (offset + bytes > sizeof symbol) return kerneljudge_::require(false);
  return cudaMemcpy((char*)&symbol + offset, from, bytes, cudaMemcpyDefault);
}
template <typename T>
KERNELJUDGE_INLINE cudaError_t cudaMemcpyFromSymbolAsync(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                                                         cudaMemcpyKind = cudaMemcpyDefault, cudaStream_t = nullptr) {
  if (offset + bytes > sizeof symbol) return kerneljudge_::require(false);
  return cudaMemcpy(to, (const char*)&symbol + offset, bytes, cudaMemcpyDefault);
}
#define cudaMemcpyToSymbol cudaMemcpyToSymbolAsync
#define cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync
template <typename T>
cudaError_t cudaGetSymbolAddress(void** address, const T& symbol) {
  return *address = (void*)&symbol, cudaSuccess;
}

template <typename T>
cudaError_t cudaFuncSetAttribute(T* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  if (size_t(value) > kerneljudge_::MOST_SHARED_BYTES) return kerneljudge_::require(false);
  return kerneljudge_::allow_shared_bytes((const void*)kernel, value), cudaSuccess;
}
template <typename T>
cudaError_t cudaFuncSetCacheConfig(T*, cudaFuncCache) {
  return cudaSuccess;
}
// These two know nothing of registers or of static shared memory.
template <typename T>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, T, int threads, size_t shared_bytes) {
  const int by_threads = kerneljudge_::THREADS_PER_MULTIPROCESSOR / (threads < 64 ? 64 : threads);
  const int by_memory = (228 << 10) / (shared_bytes + 1024);
  return *blocks = by_threads < by_memory ? by_threads : by_memory, cudaSuccess;
}
template <typename T>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, T, size_t = 0, int most_threads = 0) {
  *threads = most_threads > 0 && most_threads < 1024 ? most_threads : 1024;
  return *blocks = kerneljudge_::MULTIPROCESSORS * (kerneljudge_::THREADS_PER_MULTIPROCESSOR / *threads), cudaSuccess;
}
