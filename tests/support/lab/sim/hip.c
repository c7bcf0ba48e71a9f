/* A simulated HIP runtime. GPU memory is a memfd, so bytes really move, also between processes. */
#include <fcntl.h>
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine.h"

#define MAX_ALLOCATIONS 256

struct allocation {
    int pid, fd, gpu;
    size_t size;
    char *start;
};

static struct allocation allocations[MAX_ALLOCATIONS];
static int allocation_count, visible[MAX_GPUS], visible_count, current, peers[MAX_GPUS][MAX_GPUS];
static hipError_t state = hipErrorNotInitialized; /* after a fault, that fault for good */

#define ENTER() enter(__func__); if (state) return state
#define DEVICE(device) if (device < 0 || device >= visible_count) return hipErrorInvalidDevice
#define NAME(code) case code: return #code

static int can_access(int source, int target) {
    if (source == target || has_pair(&machine.missing_pairs, source, target)) return 0;
    return !strcmp(machine.interconnect, "xgmi") || machine.pcie_peer_access;
}

static struct allocation *find(void *address, size_t size) {
    for (struct allocation *each = allocations; each < allocations + allocation_count; each++)
        if ((char *)address >= each->start && (char *)address + size <= each->start + each->size) return each;
    return NULL;
}

static hipError_t map(struct allocation allocation, void **address) {
    allocation.start = mmap(NULL, allocation.size, PROT_READ | PROT_WRITE, MAP_SHARED, allocation.fd, 0);
    if (allocation.start == MAP_FAILED || allocation_count == MAX_ALLOCATIONS) return hipErrorOutOfMemory;
    allocations[allocation_count++] = allocation;
    *address = allocation.start;
    return hipSuccess;
}

const char *hipGetErrorName(hipError_t error) {
    switch (error) {
        NAME(hipErrorInvalidValue);
        NAME(hipErrorNoDevice);
        NAME(hipErrorIllegalAddress);
    default:
        return "hipErrorUnknown";
    }
}

hipError_t hipRuntimeGetVersion(int *version) {
    *version = HIP_VERSION;
    return hipSuccess;
}

hipError_t hipInit(unsigned flags) {
    enter(__func__);
    if (machine.cuinit_error) return machine.cuinit_error;
    const char *setting = getenv("HIP_VISIBLE_DEVICES");
    char listed[256], index[16];
    snprintf(listed, sizeof listed, ",%s,", setting ? setting : "");
    visible_count = 0;
    for (int gpu = 0; gpu < machine.gpu_count; gpu++) {
        snprintf(index, sizeof index, ",%d,", gpu);
        if (!machine.gpus[gpu].lost && (!setting || strstr(listed, index))) visible[visible_count++] = gpu;
    }
    current = visible[0];
    return visible_count ? state = hipSuccess : hipErrorNoDevice;
}

hipError_t hipGetDeviceCount(int *count) {
    ENTER();
    *count = visible_count;
    return hipSuccess;
}

hipError_t hipDeviceGetName(char *name, int length, hipDevice_t device) {
    ENTER();
    DEVICE(device);
    snprintf(name, length, "%s", machine.gpus[visible[device]].name);
    return hipSuccess;
}

hipError_t hipDeviceGetPCIBusId(char *id, int length, int device) {
    ENTER();
    DEVICE(device);
    snprintf(id, length, "%s", machine.gpus[visible[device]].pci);
    return hipSuccess;
}

hipError_t hipDeviceCanAccessPeer(int *answer, int device, int peer) {
    ENTER();
    DEVICE(device);
    DEVICE(peer);
    *answer = can_access(visible[device], visible[peer]);
    return hipSuccess;
}

hipError_t hipSetDevice(int device) {
    ENTER();
    DEVICE(device);
    current = visible[device];
    return hipSuccess;
}

hipError_t hipDeviceEnablePeerAccess(int peer, unsigned flags) {
    ENTER();
    DEVICE(peer);
    if (!can_access(current, visible[peer])) return hipErrorInvalidDevice;
    return peers[current][visible[peer]]++ ? hipErrorPeerAccessAlreadyEnabled : hipSuccess;
}

hipError_t hipDeviceDisablePeerAccess(int peer) {
    ENTER();
    DEVICE(peer);
    if (!peers[current][visible[peer]]) return hipErrorPeerAccessNotEnabled;
    peers[current][visible[peer]] = 0;
    return hipSuccess;
}

hipError_t hipDeviceSynchronize(void) {
    ENTER();
    return hipSuccess;
}

hipError_t hipMalloc(void **address, size_t size) {
    ENTER();
    int fd = memfd_create("simgpu", MFD_CLOEXEC);
    if (fd < 0 || ftruncate(fd, size)) return hipErrorOutOfMemory;
    return map((struct allocation){getpid(), fd, current, size}, address);
}

hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t size) {
    ENTER();
    struct allocation *source = find(from, size), *target = find(to, size);
    if (!source || !target) return hipErrorInvalidValue;
    /* Stricter than HIP, which would go through the host: such a copy proves nothing. */
    if (target->gpu != source->gpu && !peers[source->gpu][target->gpu]) return hipErrorPeerAccessNotEnabled;
    if (has_pair(&machine.faulting_pairs, source->gpu, target->gpu)) return state = hipErrorIllegalAddress;
    if (has_pair(&machine.hanging_pairs, source->gpu, target->gpu)) hang();
    if (!has_pair(&machine.dropped_writes, source->gpu, target->gpu)) memcpy(to, from, size);
    return hipSuccess;
}

hipError_t hipMemcpyDtoH(void *host, hipDeviceptr_t address, size_t size) {
    ENTER();
    if (!find(address, size)) return hipErrorInvalidValue;
    memcpy(host, address, size);
    return hipSuccess;
}

hipError_t hipMemcpyHtoD(hipDeviceptr_t address, void *host, size_t size) {
    ENTER();
    if (!find(address, size)) return hipErrorInvalidValue;
    memcpy(address, host, size);
    return hipSuccess;
}

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *address) {
    ENTER();
    const char *legacy = getenv("HSA_ENABLE_IPC_MODE_LEGACY");
    struct allocation *allocation = find(address, 1);
    if (!allocation || (machine.no_legacy_ipc && (!legacy || strcmp(legacy, "0")))) return hipErrorInvalidValue;
    memcpy(handle, allocation, sizeof *allocation);
    return hipSuccess;
}

hipError_t hipIpcOpenMemHandle(void **address, hipIpcMemHandle_t handle, unsigned flags) {
    ENTER();
    struct allocation theirs;
    char path[64];
    memcpy(&theirs, &handle, sizeof theirs);
    if (flags != hipIpcMemLazyEnablePeerAccess) return hipErrorInvalidValue;
    if (theirs.pid == getpid()) return hipErrorInvalidContext;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", theirs.pid, theirs.fd);
    if (machine.ipc_broken || (theirs.fd = open(path, O_RDWR | O_CLOEXEC)) < 0) return hipErrorInvalidValue;
    return map(theirs, address);
}

hipError_t hipIpcCloseMemHandle(void *address) {
    ENTER();
    struct allocation *allocation = find(address, 1);
    if (!allocation) return hipErrorInvalidValue;
    munmap(allocation->start, allocation->size);
    close(allocation->fd);
    *allocation = allocations[--allocation_count];
    return hipSuccess;
}
