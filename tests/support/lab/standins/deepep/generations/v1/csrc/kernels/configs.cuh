#pragma once

// csrc/kernels/configs.cuh at 1202da5 defines it twice, and one value is the start of the other.
#ifndef ENABLE_FAST_DEBUG
#define NUM_CPU_TIMEOUT_SECS 100
#else
#define NUM_CPU_TIMEOUT_SECS 10
#endif

#include "../nvshmem_headers.cuh"
