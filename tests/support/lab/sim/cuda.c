/* A simulated CUDA driver; with -DCOMPAT, its forward-compatibility twin.
 *
 * GPU memory is a memfd, so bytes really move, also between processes. PTX is not interpreted: the one
 * kernel, fill, is written again in C. There is no cuGetProcAddress, so the CUDA runtime, and torch with
 * it, finds no usable driver and says so.
 */
#include <cuda.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine.h"

#define MAX_ALLOCATIONS 256
#define MAX_PCIE_PEERS 8

struct CUctx_st {
    int gpu, peers[MAX_GPUS], peer_count;
};

struct allocation {
    int pid, fd, gpu;
    size_t size;
    char *start;
};

static struct CUctx_st contexts[MAX_GPUS];
static __thread CUcontext current;
static struct allocation allocations[MAX_ALLOCATIONS];
static int allocation_count, visible[MAX_GPUS], visible_count;
static CUresult state = CUDA_ERROR_NOT_INITIALIZED; /* after a kernel's fault, that fault for good */

#define ENTER() enter(__func__); if (state) return state
#define ENTER_DEVICE(device) ENTER(); if (device < 0 || device >= visible_count) return CUDA_ERROR_INVALID_DEVICE
#define ENTER_CONTEXT() ENTER(); if (!current) return CUDA_ERROR_INVALID_CONTEXT
#define NAME(code) case code: *name = #code; return CUDA_SUCCESS

static int library_version(void) {
#ifdef COMPAT
    return cuda_number(*machine.compat_cuda ? machine.compat_cuda : "13.0");
#else
    return cuda_number(machine.driver_cuda);
#endif
}

static CUresult init_error(void) {
#ifdef COMPAT
    if (library_version() < cuda_number(machine.driver_cuda)) return CUDA_ERROR_SYSTEM_DRIVER_MISMATCH;
    if (!*machine.compat_cuda) return CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE;
    if (machine.cuinit_error == 35) return CUDA_SUCCESS;
#endif
    return machine.cuinit_error;
}

static void find_visible(void) {
    const char *setting = getenv("CUDA_VISIBLE_DEVICES");
    char listed[1024], index[16];
    snprintf(listed, sizeof listed, ",%s,", setting ? setting : "");
    visible_count = 0;
    for (int gpu = 0; gpu < machine.gpu_count; gpu++) {
        snprintf(index, sizeof index, ",%d,", gpu);
        if (machine.gpus[gpu].lost || (setting && !strstr(listed, index) && !strstr(listed, machine.gpus[gpu].uuid))) continue;
        if (machine.gpus[gpu].mig) { /* one MIG instance hides every other GPU */
            visible[0] = gpu;
            visible_count = 1;
            return;
        }
        visible[visible_count++] = gpu;
    }
}

static int can_access(int source, int target) {
    if (source == target || has_pair(&machine.missing_pairs, source, target)) return 0;
    return on_nvswitch() || nvlink_partner(source) == target || machine.pcie_peer_access;
}

static struct allocation *find_allocation(CUdeviceptr address, size_t size) {
    for (struct allocation *each = allocations; each < allocations + allocation_count; each++)
        if ((char *)address >= each->start && (char *)address + size <= each->start + each->size) return each;
    return NULL;
}

static CUresult map(struct allocation allocation, CUdeviceptr *address) {
    allocation.start = mmap(NULL, allocation.size, PROT_READ | PROT_WRITE, MAP_SHARED, allocation.fd, 0);
    if (allocation.start == MAP_FAILED || allocation_count == MAX_ALLOCATIONS) return CUDA_ERROR_OUT_OF_MEMORY;
    allocations[allocation_count++] = allocation;
    *address = (CUdeviceptr)allocation.start;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    enter(__func__);
    switch (error) {
        NAME(CUDA_ERROR_INVALID_VALUE);
        NAME(CUDA_ERROR_NO_DEVICE);
        NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
        NAME(CUDA_ERROR_ILLEGAL_STATE);
        NAME(CUDA_ERROR_NOT_SUPPORTED);
        NAME(CUDA_ERROR_SYSTEM_NOT_READY);
        NAME(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH);
        NAME(CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE);
        NAME(CUDA_ERROR_UNKNOWN);
    default:
        *name = NULL;
        return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDriverGetVersion(int *version) {
    enter(__func__);
    *version = library_version();
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
    enter(__func__);
    if (init_error()) return init_error();
    find_visible();
    return visible_count ? state = CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int *count) {
    ENTER();
    *count = visible_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    ENTER_DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
    ENTER_DEVICE(device);
    snprintf(name, length, "%s", machine.gpus[visible[device]].name);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *id, int length, CUdevice device) {
    ENTER_DEVICE(device);
    unsigned domain, bus, slot;
    sscanf(machine.gpus[visible[device]].pci, "%x:%x:%x", &domain, &bus, &slot);
    snprintf(id, length, "%04X:%02X:%02X.0", domain, bus, slot);
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *answer, CUdevice device, CUdevice peer) {
    ENTER_DEVICE(device);
    if (peer < 0 || peer >= visible_count) return CUDA_ERROR_INVALID_DEVICE;
    *answer = can_access(visible[device], visible[peer]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER_DEVICE(device);
    contexts[device].gpu = visible[device];
    *context = &contexts[device];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    ENTER();
    current = context;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
    ENTER_CONTEXT();
    if (!can_access(current->gpu, peer->gpu)) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (current->peers[peer->gpu]) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    if (!on_nvswitch() && current->peer_count == MAX_PCIE_PEERS) return CUDA_ERROR_TOO_MANY_PEERS;
    current->peers[peer->gpu] = 1;
    current->peer_count++;
    return CUDA_SUCCESS;
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
    ENTER_CONTEXT();
    if (!current->peers[peer->gpu]) return CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    current->peers[peer->gpu] = 0;
    current->peer_count--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
    ENTER_CONTEXT();
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    ENTER_CONTEXT();
    *module = (CUmodule)current;
    return strstr(image, ".entry fill(") ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    ENTER_CONTEXT();
    *function = (CUfunction)module;
    return strcmp(name, "fill") ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                        unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **parameters,
                        void **extra) {
    ENTER_CONTEXT();
    if ((CUcontext)function != current) return CUDA_ERROR_INVALID_HANDLE;
    uint32_t *words = *(uint32_t **)parameters[0], first = *(uint32_t *)parameters[1], step = *(uint32_t *)parameters[2];
    uint32_t count = blocks * threads * 4;
    struct allocation *target = find_allocation((CUdeviceptr)words, count * sizeof *words);
    if (!target || (target->gpu != current->gpu && !current->peers[target->gpu]) ||
        has_pair(&machine.faulting_pairs, current->gpu, target->gpu)) {
        state = CUDA_ERROR_ILLEGAL_ADDRESS; /* the next call reports it, as launches do not wait */
        return CUDA_SUCCESS;
    }
    if (has_pair(&machine.hanging_pairs, current->gpu, target->gpu)) hang();
    if (has_pair(&machine.dropped_writes, current->gpu, target->gpu)) return CUDA_SUCCESS;
    /* A timing loop repeats one launch; writing the same words again would only slow the lab. */
    if (words[0] == first && words[count - 1] == first + (count - 1) * step) return CUDA_SUCCESS;
    for (uint32_t i = 0; i < count; i++) words[i] = first + i * step;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    ENTER_CONTEXT();
    int fd = memfd_create("simgpu", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, size)) return CUDA_ERROR_OUT_OF_MEMORY;
    return map((struct allocation){getpid(), fd, current->gpu, size}, address);
}

CUresult cuMemcpyDtoH(void *host, CUdeviceptr address, size_t size) {
    ENTER_CONTEXT();
    if (!find_allocation(address, size)) return CUDA_ERROR_INVALID_VALUE;
    memcpy(host, (void *)address, size);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr address, const void *host, size_t size) {
    ENTER_CONTEXT();
    if (!find_allocation(address, size)) return CUDA_ERROR_INVALID_VALUE;
    memcpy((void *)address, host, size);
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    ENTER_CONTEXT();
    struct allocation *allocation = find_allocation(address, 1);
    if (!allocation) return CUDA_ERROR_INVALID_VALUE;
    memcpy(handle, allocation, sizeof *allocation);
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags) {
    ENTER_CONTEXT();
    struct allocation theirs;
    char path[64];
    memcpy(&theirs, &handle, sizeof theirs);
    if (theirs.pid == getpid()) return CUDA_ERROR_INVALID_CONTEXT;
    if (machine.exclusive_mode) return CUDA_ERROR_DEVICE_UNAVAILABLE;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", theirs.pid, theirs.fd);
    if (machine.ipc_broken || (theirs.fd = open(path, O_RDWR | O_CLOEXEC)) < 0) return CUDA_ERROR_INVALID_VALUE;
    return map(theirs, address);
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    ENTER_CONTEXT();
    struct allocation *allocation = find_allocation(address, 1);
    if (!allocation) return CUDA_ERROR_INVALID_VALUE;
    munmap(allocation->start, allocation->size);
    close(allocation->fd);
    *allocation = allocations[--allocation_count];
    return CUDA_SUCCESS;
}

/* Multicast. It holds callers to the rules that cuda.h states, and moves no data. A handle is a pointer. */
#define GRANULE ((size_t)2 << 20)

struct handle {
    size_t size, bound[MAX_GPUS];
    unsigned long long shareable;
    int device, members, added, has[MAX_GPUS]; /* members is 0 for plain memory */
};

static int offers_multicast(CUdevice device) { return on_nvswitch() && machine.gpus[visible[device]].arch >= 90; }

static CUresult new_handle(CUmemGenericAllocationHandle *out, struct handle handle) {
    if (!handle.size || handle.size % GRANULE) return CUDA_ERROR_INVALID_VALUE;
    *out = (uintptr_t)memcpy(malloc(sizeof handle), &handle, sizeof handle);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    ENTER_DEVICE(device);
    if (attribute != CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED || library_version() < 12010) return CUDA_ERROR_INVALID_VALUE;
    *value = offers_multicast(device);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *size, const CUmemAllocationProp *kind, CUmemAllocationGranularity_flags option) {
    ENTER_DEVICE(kind->location.id);
    *size = GRANULE;
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *out, size_t size, const CUmemAllocationProp *kind, unsigned long long flags) {
    ENTER_DEVICE(kind->location.id);
    if (flags || kind->type != CU_MEM_ALLOCATION_TYPE_PINNED || kind->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    return new_handle(out, (struct handle){.size = size, .shareable = kind->requestedHandleTypes, .device = kind->location.id});
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    ENTER();
    free((void *)handle);
    return CUDA_SUCCESS;
}

CUresult cuMulticastGetGranularity(size_t *size, const CUmulticastObjectProp *team, CUmulticastGranularity_flags option) {
    ENTER();
    *size = option == CU_MULTICAST_GRANULARITY_MINIMUM ? GRANULE : 256 * GRANULE;
    return CUDA_SUCCESS;
}

CUresult cuMulticastCreate(CUmemGenericAllocationHandle *out, const CUmulticastObjectProp *team) {
    ENTER();
    if (team->flags || team->numDevices < 2) return CUDA_ERROR_INVALID_VALUE;
    return new_handle(out, (struct handle){.size = team->size, .shareable = team->handleTypes, .members = team->numDevices});
}

CUresult cuMulticastAddDevice(CUmemGenericAllocationHandle handle, CUdevice device) {
    ENTER_DEVICE(device);
    struct handle *team = (struct handle *)handle;
    if (!offers_multicast(device)) return CUDA_ERROR_NOT_SUPPORTED;
    if (team->has[device] || team->added == team->members) return CUDA_ERROR_INVALID_VALUE;
    team->has[device] = 1;
    team->added++;
    return CUDA_SUCCESS;
}

CUresult cuMulticastBindMem(CUmemGenericAllocationHandle handle, size_t offset, CUmemGenericAllocationHandle memory_handle,
                            size_t memory_offset, size_t size, unsigned long long flags) {
    ENTER();
    struct handle *team = (struct handle *)handle, *memory = (struct handle *)memory_handle;
    if (team->added < team->members) hang();
    if (flags || (offset | memory_offset | size) % GRANULE || offset + size > team->size || memory_offset + size > memory->size ||
        !team->has[memory->device] || (team->shareable && !memory->shareable))
        return CUDA_ERROR_INVALID_VALUE;
    if (!machine.multicast_error) team->bound[memory->device] = size;
    return machine.multicast_error;
}

CUresult cuMulticastUnbind(CUmemGenericAllocationHandle handle, CUdevice device, size_t offset, size_t size) {
    ENTER_DEVICE(device);
    return ((struct handle *)handle)->bound[device] == size ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Mooncake's engine links these, and does without them while its buffers are in host memory. */
#define UNSUPPORTED(name) \
    CUresult unsupported_##name(void) __asm__(#name); \
    CUresult unsupported_##name(void) { return CUDA_ERROR_NOT_SUPPORTED; }
UNSUPPORTED(cuCtxGetCurrent)
UNSUPPORTED(cuCtxGetDevice)
UNSUPPORTED(cuDevicePrimaryCtxRelease_v2)
UNSUPPORTED(cuGetErrorString)
UNSUPPORTED(cuMemAddressFree)
UNSUPPORTED(cuMemAddressReserve)
UNSUPPORTED(cuMemExportToShareableHandle)
UNSUPPORTED(cuMemGetAddressRange_v2)
UNSUPPORTED(cuMemGetHandleForAddressRange)
UNSUPPORTED(cuMemImportFromShareableHandle)
UNSUPPORTED(cuMemMap)
UNSUPPORTED(cuMemRetainAllocationHandle)
UNSUPPORTED(cuMemSetAccess)
UNSUPPORTED(cuMemUnmap)
UNSUPPORTED(cuPointerGetAttribute)
UNSUPPORTED(cuPointerSetAttribute)
