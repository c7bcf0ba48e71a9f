#pragma once
#include "nvshmem.h"

struct nvshmemx_uniqueid_t {};
struct nvshmemx_init_attr_t {};
#define NVSHMEMX_UNIQUEID_INITIALIZER {}
#define NVSHMEMX_INIT_ATTR_INITIALIZER {}
#define NVSHMEMX_INIT_WITH_UNIQUEID 8

extern "C" {
int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t *id);
int nvshmemx_set_attr_uniqueid_args(int rank, int ranks, const nvshmemx_uniqueid_t *id, nvshmemx_init_attr_t *to);
int nvshmemx_init_attr(unsigned flags, nvshmemx_init_attr_t *attributes);
}
