#include <cuda.h>
#include <numa.h>
#include <nvml.h>

#include <concepts>
#ifdef USE_VERBS
#include <infiniband/verbs.h>
#endif
#ifdef USE_GDRCOPY
#include <gdrapi.h>
#endif

static_assert(std::integral<int>);

extern "C" int last_numa_node() { return numa_max_node(); }

// Never called. It makes the linker keep each library.
extern "C" void open_devices() {
    cuInit(0);
    nvmlInit();
#ifdef USE_VERBS
    ibv_fork_init();
#endif
#ifdef USE_GDRCOPY
    gdr_open();
#endif
}
