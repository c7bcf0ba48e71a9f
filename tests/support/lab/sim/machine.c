#include "machine.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct machine machine;

static void add_gpu(const char *value) {
    if (machine.gpu_count == MAX_GPUS) abort();
    struct gpu *gpu = &machine.gpus[machine.gpu_count];
#ifdef __HIP_PLATFORM_AMD__ /* each library sees only its vendor's GPUs */
    if (!strstr(value, " gfx")) return;
    const char *format = "%31s gfx%x %d %d %d %95[^\n]";
#else
    if (!strstr(value, " sm_")) return;
    const char *format = "%31s sm_%d %d %d %d %95[^\n]";
#endif
    if (sscanf(value, format, gpu->pci, &gpu->arch, &gpu->mig, &gpu->lost, &gpu->fixed_clocks, gpu->name) != 6) abort();
    snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-00000000-0000-0000-0000-%012d", machine.gpu_count++);
}

static void add_pair(struct pairs *pairs, const char *value) {
    if (pairs->count == MAX_PAIRS) abort();
    if (sscanf(value, "%d %d", &pairs->first[pairs->count], &pairs->second[pairs->count]) != 2) abort();
    pairs->count++;
}

static void set_for_gpu(int *values, const char *value) {
    unsigned gpu;
    int number;
    if (sscanf(value, "%u %d", &gpu, &number) != 2 || gpu >= MAX_GPUS) abort();
    values[gpu] = number;
}

#define FOR_GPU(field) if (!strcmp(key, #field)) set_for_gpu(machine.field, value)
#define NUMBER(field) if (!strcmp(key, #field)) sscanf(value, "%d", &machine.field)
#define WORD(field) if (!strcmp(key, #field)) sscanf(value, "%63s", machine.field)
#define PAIR(field) if (!strcmp(key, #field)) add_pair(&machine.field, value)

__attribute__((constructor)) static void read_config(void) {
    const char *path = getenv("SIMGPU_CONFIG");
    FILE *file = fopen(path ? path : "/etc/simgpu.conf", "re");
    if (!file) return;
    char key[64], value[256];
    while (fscanf(file, "%63s %255[^\n]", key, value) == 2) {
        if (!strcmp(key, "gpu")) add_gpu(value);
        NUMBER(pcie_peer_access);
        NUMBER(exclusive_mode);
        NUMBER(cuinit_error);
        NUMBER(nvml_error);
        NUMBER(ipc_broken);
        NUMBER(multicast_error);
        NUMBER(no_legacy_ipc);
        NUMBER(clocks_denied);
        NUMBER(no_application_clocks);
        NUMBER(clique);
        NUMBER(nvlinks);
        NUMBER(coherent_memory);
        NUMBER(fabric_stuck);
        NUMBER(fabric_error);
        FOR_GPU(nvlinks_down);
        FOR_GPU(uncorrected_errors);
        FOR_GPU(remap_pending);
        FOR_GPU(remap_failed);
        FOR_GPU(recovery_action);
        WORD(interconnect);
        WORD(driver_version);
        WORD(driver_cuda);
        WORD(compat_cuda);
        WORD(hang_in);
        WORD(crash_in);
        PAIR(jobs);
        PAIR(missing_pairs);
        PAIR(dropped_writes);
        PAIR(faulting_pairs);
        PAIR(hanging_pairs);
    }
    fclose(file);
}

void enter(const char *function) {
    const char *path = getenv("SIMGPU_LOG");
    int log = open(path ? path : "/var/log/simgpu.log", O_WRONLY | O_APPEND | O_CLOEXEC | (path ? O_CREAT : 0), 0644);
    if (log >= 0) {
#ifdef COMPAT
        dprintf(log, "%d compat:%s\n", getpid(), function);
#else
        dprintf(log, "%d %s\n", getpid(), function);
#endif
        close(log);
    }
    if (!strcmp(function, machine.hang_in)) hang();
    if (!strcmp(function, machine.crash_in)) raise(SIGSEGV);
}

void hang(void) {
    for (;;) pause();
}

int has_pair(const struct pairs *pairs, int first, int second) {
    for (int i = 0; i < pairs->count; i++)
        if (pairs->first[i] == first && pairs->second[i] == second) return 1;
    return 0;
}

int on_nvswitch(void) { return !strcmp(machine.interconnect, "nvswitch"); }

int nvlink_partner(int gpu) {
    return !strcmp(machine.interconnect, "nvlink_pairs") && (gpu ^ 1) < machine.gpu_count ? gpu ^ 1 : -1;
}

int cuda_number(const char *version) {
    int major = 0, minor = 0;
    sscanf(version, "%d.%d", &major, &minor);
    return major * 1000 + minor * 10;
}
