/* All that the role asks of NVSHMEM's host library. It waits, once, if /run/lab-hold/nvshmem exists. */
#include <stdio.h>
#include <unistd.h>

void nvshmemx_vendor_get_version_info(int *major, int *minor, int *patch) {
    if (rename("/run/lab-hold/nvshmem", "/run/lab-hold/held") == 0)
        while (access("/run/lab-hold/held", F_OK) == 0) usleep(100000);
    *major = 3, *minor = 4, *patch = PATCH;
}
