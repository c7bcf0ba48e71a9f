#include <cuda.h>
#include <stdio.h>

#include "gdrapi.h"

int main(void) {
    gdr_t handle = gdr_open();
    if (!handle) perror("gdr_open: /dev/gdrdrv");
    int passed = cuInit(0) == CUDA_SUCCESS && handle && gdr_close(handle) == 0;
    printf("Total: 1, Passed: %d, Failed: %d, Waived: 0\n", passed, !passed);
    return !passed;
}
