/* A stand-in for GDRCopy's library: it opens the device, and copies nothing. */
#pragma once

#define GDR_API_MAJOR_VERSION 2
#define GDR_API_MINOR_VERSION 5

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gdr *gdr_t;

gdr_t gdr_open(void);
int gdr_close(gdr_t handle);

#ifdef __cplusplus
}
#endif
