#include <cstdio>

__global__ void signal_peer(int *flag) {
    *flag = 1;
// include/mscclpp/switch_channel_device.hpp, since pull request 855: a plain arch gets no FP8 reduction by the switch.
#if (defined(__CUDA_ARCH_SPECIFIC__) || defined(__CUDA_ARCH_FAMILY_SPECIFIC__)) && __CUDA_ARCH__ >= 1000
    printf("has_fp8_nvls");
#endif
}
