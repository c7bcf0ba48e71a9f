#include <cuda_runtime.h>

#ifdef DISABLE_NVSHMEM
__global__ void put_kernel(int *slot, int value) { *slot = value; }
#else
__global__ void put_kernel(int *slot, int value) { nvshmem_int_p(slot, value, 0); }
#endif

cudaError_t put_and_read(int *slot, int value, int *arrived) {
    put_kernel<<<1, 1>>>(slot, value);
    if (cudaError_t error = cudaGetLastError()) return error;
    return cudaMemcpy(arrived, slot, sizeof *arrived, cudaMemcpyDeviceToHost);
}
