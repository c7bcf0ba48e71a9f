#include <c10/util/Exception.h>
#include <cuda.h>
#include <nvshmemx.h>

// Upstream's csrc/bindings/nvshmem.cpp at 68436f1 starts NVSHMEM itself, from a unique id.
extern "C" int pplx_get_unique_id() {
    int driver = 0;
    TORCH_CHECK(cuDriverGetVersion(&driver) == CUDA_SUCCESS, "there is no driver");
    nvshmemx_uniqueid_t id = NVSHMEMX_UNIQUEID_INITIALIZER;
    return nvshmemx_get_uniqueid(&id);
}
