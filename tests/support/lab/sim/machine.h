/* The simulated machine, as config.py wrote it. Each library has its own copy. */
#pragma once
#pragma GCC visibility push(hidden)

#define MAX_GPUS 16
#define MAX_PAIRS 256

struct gpu {
    char pci[32], uuid[48], name[96];
    int arch, mig, lost, fixed_clocks;
};

struct pairs {
    int count, first[MAX_PAIRS], second[MAX_PAIRS];
};

extern struct machine {
    struct gpu gpus[MAX_GPUS];
    int gpu_count, pcie_peer_access, exclusive_mode, cuinit_error, nvml_error, ipc_broken;
    int clocks_denied, no_application_clocks, no_legacy_ipc, clique, fabric_stuck, fabric_error;
    int multicast_error;
    int nvlinks, coherent_memory;
    int nvlinks_down[MAX_GPUS], uncorrected_errors[MAX_GPUS], remap_pending[MAX_GPUS], remap_failed[MAX_GPUS];
    int recovery_action[MAX_GPUS];
    char interconnect[64], driver_version[64], driver_cuda[64], compat_cuda[64], hang_in[64], crash_in[64];
    struct pairs jobs, missing_pairs, dropped_writes, faulting_pairs, hanging_pairs;
} machine;

/* Every library call starts here: it is logged, and hangs or crashes if the machine says so. */
void enter(const char *function);
void hang(void);
int has_pair(const struct pairs *pairs, int first, int second);
int on_nvswitch(void);
int nvlink_partner(int gpu); /* -1 if there is none */
int cuda_number(const char *version); /* "13.0" is 13000 */

#pragma GCC visibility pop
