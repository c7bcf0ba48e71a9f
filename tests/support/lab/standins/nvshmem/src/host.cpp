// Only the version and the search for the bootstrap are real: the library refuses to start.
#include <dlfcn.h>
#include <nvml.h>  // src/include/internal/host/nvmlwrap.h at 1bf76f7
#include <nvshmemx.h>
#ifdef NVSHMEM_NVTX
#include <nvtx3/nvToolsExt.h>  // src/include/internal/host/nvshmem_nvtx.hpp at 6cb01ef
#endif

void nvshmemx_vendor_get_version_info(int *major, int *minor, int *patch) {
    *major = NVSHMEM_VENDOR_MAJOR_VERSION;
    *minor = NVSHMEM_VENDOR_MINOR_VERSION;
    *patch = NVSHMEM_VENDOR_PATCH_VERSION;
}

// The plugin is opened by its bare name, so the search path is that of whichever library holds this code.
int nvshmemx_get_uniqueid(nvshmemx_uniqueid_t *) { return dlopen("nvshmem_bootstrap_uid.so.3", RTLD_NOW) ? 0 : 1; }

int nvshmemx_set_attr_uniqueid_args(int, int, const nvshmemx_uniqueid_t *, nvshmemx_init_attr_t *) { return 1; }
int nvshmemx_init_attr(unsigned, nvshmemx_init_attr_t *) { return 1; }
void *nvshmem_calloc(size_t, size_t) { return nullptr; }
void nvshmem_free(void *) {}
void nvshmem_finalize() {}
