#include <nvshmem.h>

__global__ void put_kernel(int *slot, int value) { nvshmem_int_p(slot, value, 0); }

extern "C" void pplx_put(int value) {
    int *slot = static_cast<int *>(nvshmem_calloc(1, sizeof(int)));
    if (slot) put_kernel<<<1, 1>>>(slot, value);
}
