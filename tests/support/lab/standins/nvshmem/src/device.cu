#include <nvshmem.h>

__device__ void nvshmem_int_p(int *destination, int value, int) { *destination = value; }
