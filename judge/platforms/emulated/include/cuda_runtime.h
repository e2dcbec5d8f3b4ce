// As with nvcc, every CUDA source starts with this.
#pragma once

#define CUDART_VERSION 13000
#define CUDA_VERSION 13000

#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

#include <new>
#include <type_traits>
#include <utility>

#include <emulated/host.h>
#include <emulated/vectors.h>
#ifdef __CUDACC__
#include <emulated/arithmetic.h>
#include <emulated/memory.h>
#include <emulated/threads.h>
#endif
