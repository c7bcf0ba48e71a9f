/* A simulated NVML. A device handle points at its entry in the machine. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdio.h>
#include <string.h>

#include "machine.h"

static int initialized, stale_handle[MAX_GPUS];

#define ENTER() enter(__func__); if (!initialized) return NVML_ERROR_UNINITIALIZED
#define GPU(device) ((struct gpu *)(device))
#define INDEX(device) ((int)(GPU(device) - machine.gpus))

static nvmlReturn_t copy_text(char *out, unsigned length, const char *text) {
    if (strlen(text) >= length) return NVML_ERROR_INSUFFICIENT_SIZE;
    strcpy(out, text);
    return NVML_SUCCESS;
}

static nvmlReturn_t describe_pci(const struct gpu *gpu, nvmlPciInfo_t *pci) {
    memset(pci, 0, sizeof *pci);
    sscanf(gpu->pci, "%x:%x:%x", &pci->domain, &pci->bus, &pci->device);
    snprintf(pci->busId, sizeof pci->busId, NVML_DEVICE_PCI_BUS_ID_FMT, pci->domain, pci->bus, pci->device);
    return NVML_SUCCESS;
}

static nvmlReturn_t check_link(nvmlDevice_t device, unsigned link) {
    if (on_nvswitch()) return link < machine.nvlinks ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
    if (nvlink_partner(INDEX(device)) < 0) return NVML_ERROR_NOT_SUPPORTED;
    return link < 12 ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

const char *nvmlErrorString(nvmlReturn_t result) {
    enter(__func__);
    switch (result) {
    case NVML_ERROR_NOT_SUPPORTED: return "Not Supported";
    case NVML_ERROR_NO_PERMISSION: return "Insufficient Permissions";
    case NVML_ERROR_DRIVER_NOT_LOADED: return "Driver Not Loaded";
    case NVML_ERROR_GPU_IS_LOST: return "GPU is lost";
    case NVML_ERROR_LIB_RM_VERSION_MISMATCH: return "Driver/library version mismatch";
    default: return "Unknown Error";
    }
}

nvmlReturn_t nvmlInit_v2(void) {
    enter(__func__);
    if (machine.nvml_error) return machine.nvml_error;
    if (!machine.gpu_count) return NVML_ERROR_DRIVER_NOT_LOADED;
    initialized = 1;
    return NVML_SUCCESS;
}

/* torch counts GPUs through this older name. */
nvmlReturn_t nvmlInit(void) { return nvmlInit_v2(); }

nvmlReturn_t nvmlShutdown(void) {
    ENTER();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length) {
    ENTER();
    return copy_text(version, length, machine.driver_version);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *version) {
    ENTER();
    *version = cuda_number(machine.driver_cuda);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    ENTER();
    *count = machine.gpu_count;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device) {
    ENTER();
    if (index >= machine.gpu_count) return NVML_ERROR_INVALID_ARGUMENT;
    if (machine.gpus[index].lost) return NVML_ERROR_GPU_IS_LOST;
    stale_handle[index] = 0;
    *device = (nvmlDevice_t)&machine.gpus[index];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length) {
    ENTER();
    return copy_text(name, length, GPU(device)->name);
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length) {
    ENTER();
    return copy_text(uuid, length, GPU(device)->uuid);
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char *serial, unsigned length) {
    ENTER();
    snprintf(serial, length, "16500000000%02d", INDEX(device));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *fields) {
    ENTER();
    for (nvmlFieldValue_t *field = fields; field < fields + count; field++) {
        int known = field->fieldId == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION;
        field->nvmlReturn = known ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
        field->valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
        field->value.uiVal = machine.recovery_action[INDEX(device)];
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci) {
    ENTER();
    return describe_pci(GPU(device), pci);
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor) {
    ENTER();
    *major = GPU(device)->arch / 10;
    *minor = GPU(device)->arch % 10;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending) {
    ENTER();
    if (GPU(device)->arch < 90 && GPU(device)->arch != 80) return NVML_ERROR_NOT_SUPPORTED;
    *current = *pending = GPU(device)->mig ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeMode(nvmlDevice_t device, nvmlComputeMode_t *mode) {
    ENTER();
    *mode = machine.exclusive_mode ? NVML_COMPUTEMODE_EXCLUSIVE_PROCESS : NVML_COMPUTEMODE_DEFAULT;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER();
    unsigned room = *count;
    *count = 0;
    for (int job = 0; job < machine.jobs.count; job++) {
        if (machine.jobs.first[job] != INDEX(device)) continue;
        if (*count < room) infos[*count] = (nvmlProcessInfo_t){machine.jobs.second[job], 1 << 30, ~0u, ~0u};
        ++*count;
    }
    return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMPSComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    ENTER();
    *count = 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *active) {
    ENTER();
    int down = GPU(device)->mig || link < machine.nvlinks_down[INDEX(device)];
    *active = down ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED;
    return check_link(device, link);
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link, nvmlIntNvLinkDeviceType_t *type) {
    ENTER();
    *type = on_nvswitch() ? NVML_NVLINK_DEVICE_TYPE_SWITCH : NVML_NVLINK_DEVICE_TYPE_GPU;
    return check_link(device, link);
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t *pci) {
    ENTER();
    int partner = nvlink_partner(INDEX(device));
    return partner < 0 ? NVML_ERROR_NOT_SUPPORTED : describe_pci(&machine.gpus[partner], pci);
}

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *versioned) {
    ENTER();
    if (versioned->version != nvmlGpuFabricInfo_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (!on_nvswitch() || GPU(device)->arch < 90) return NVML_ERROR_NOT_SUPPORTED;
    nvmlGpuFabricInfo_v2_t info = {.version = nvmlGpuFabricInfo_v2, .state = NVML_GPU_FABRIC_STATE_IN_PROGRESS};
    if (!machine.fabric_stuck) {
        info.state = NVML_GPU_FABRIC_STATE_COMPLETED;
        info.status = machine.fabric_error;
        info.cliqueId = machine.clique;
        memset(info.clusterUuid, 0xab, sizeof info.clusterUuid);
    }
    memcpy(versioned, &info, sizeof info);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type, nvmlEccCounterType_t counter,
                                         unsigned long long *count) {
    ENTER();
    /* A healthy GPU has corrected errors, and uncorrected ones in its past. */
    int fresh = type == NVML_MEMORY_ERROR_TYPE_UNCORRECTED && counter == NVML_VOLATILE_ECC;
    *count = fresh ? machine.uncorrected_errors[INDEX(device)] : 7;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *corrected, unsigned *uncorrected,
                                       unsigned *pending, unsigned *failed) {
    ENTER();
    if (GPU(device)->mig) return NVML_ERROR_NOT_SUPPORTED;
    *corrected = *uncorrected = 1;
    *pending = machine.remap_pending[INDEX(device)];
    *failed = machine.remap_failed[INDEX(device)];
    return NVML_SUCCESS;
}

#include "clocks.h"
