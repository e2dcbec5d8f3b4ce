// An asynchronous copy is done at once, so a missing wait is not found.
#pragma once

#include <cuda_runtime.h>

KERNELJUDGE_INLINE void __pipeline_memcpy_async(void* to, const void* from, size_t bytes, size_t zeros = 0) {
  kerneljudge_::check_alignment(to, bytes);
  kerneljudge_::check_alignment(from, bytes);
  for (size_t i = 0; i < bytes; ++i) static_cast<char*>(to)[i] = i < bytes - zeros ? static_cast<const char*>(from)[i] : 0;
}
inline void __pipeline_commit() {}
inline void __pipeline_wait_prior(size_t) {}
