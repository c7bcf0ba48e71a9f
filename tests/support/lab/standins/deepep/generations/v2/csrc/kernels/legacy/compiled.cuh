#pragma once

// csrc/kernels/legacy/compiled.cuh at 0f6a826: V2 has no configs.cuh, and another name for this.
#define LEGACY_NUM_CPU_TIMEOUT_SECS 100

#include "../../nvshmem_headers.cuh"
