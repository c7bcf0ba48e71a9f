// The part of NVSHMEM's interface that the other stand-ins use.
#pragma once
#include <cstddef>
#include <cuda/std/cstdint>  // as upstream: g++ needs include/cccl of CUDA 13 on its path

#include "non_abi/nvshmem_build_options.h"
#include "non_abi/nvshmem_version.h"

extern "C" {
void nvshmemx_vendor_get_version_info(int *major, int *minor, int *patch);
void *nvshmem_calloc(size_t count, size_t size);
void nvshmem_free(void *memory);
void nvshmem_finalize();
#ifdef __CUDACC__
__device__ void nvshmem_int_p(int *destination, int value, int pe);
#endif
}
