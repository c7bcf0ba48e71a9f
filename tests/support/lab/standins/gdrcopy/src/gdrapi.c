#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "gdrapi.h"

struct gdr {
    int device;
};

gdr_t gdr_open(void) {
    gdr_t handle = malloc(sizeof *handle);
    if (handle && (handle->device = open("/dev/gdrdrv", O_RDWR | O_CLOEXEC)) >= 0) return handle;
    free(handle);
    return NULL;
}

int gdr_close(gdr_t handle) {
    int result = close(handle->device);
    free(handle);
    return result;
}
