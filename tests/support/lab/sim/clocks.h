/* The clock calls of nvml.c. The state has a line for each GPU, and lies under /run so that a reboot loses it.
 * As in the real NVML, no call reports a lock. clocks.py reads the file. */
#include <stdlib.h>

enum { MEMORY_LOW = 1593, MEMORY_MAX = 2619, GRAPHICS_MIN = 345, GRAPHICS_DEFAULT = 1755, GRAPHICS_MAX = 1980, STEP = 15 };

static struct clocks {
    unsigned persistence, graphics_lock, memory_lock, application_graphics, application_memory; /* 0: not set */
} states[MAX_GPUS];

static const char *state_path(void) { return getenv("SIMGPU_STATE") ?: "/run/simgpu.state"; }

static struct clocks *load(nvmlDevice_t device) {
    memset(states, 0, sizeof states);
    FILE *file = fopen(state_path(), "re");
    for (struct clocks *s = states; file && s < states + machine.gpu_count; s++)
        if (fscanf(file, "%u %u %u %u %u", &s->persistence, &s->graphics_lock, &s->memory_lock,
                   &s->application_graphics, &s->application_memory) != 5) break;
    if (file) fclose(file);
    return &states[INDEX(device)];
}

static nvmlReturn_t save(void) {
    FILE *file = machine.clocks_denied ? NULL : fopen(state_path(), "we");
    if (!file) return NVML_ERROR_NO_PERMISSION;
    for (struct clocks *s = states; s < states + machine.gpu_count; s++)
        fprintf(file, "%u %u %u %u %u\n", s->persistence, s->graphics_lock, s->memory_lock, s->application_graphics,
                s->application_memory);
    fclose(file);
    return NVML_SUCCESS;
}

static int is_graphics(unsigned mhz) { return mhz >= GRAPHICS_MIN && mhz <= GRAPHICS_MAX && mhz % STEP == 0; }
static int is_memory(unsigned mhz) { return mhz == MEMORY_LOW || mhz == MEMORY_MAX; }

static nvmlReturn_t list_clocks(unsigned lowest, unsigned highest, unsigned step, unsigned *count, unsigned *clocks) {
    unsigned room = *count;
    *count = (highest - lowest) / step + 1;
    if (*count > room) return NVML_ERROR_INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++) clocks[i] = highest - i * step;
    return NVML_SUCCESS;
}

#define ENTER_GPU() ENTER(); if (stale_handle[INDEX(device)]) return NVML_ERROR_INVALID_ARGUMENT
#define ENTER_UNLESS(unsupported) ENTER_GPU(); if (GPU(device)->fixed_clocks || (unsupported)) return NVML_ERROR_NOT_SUPPORTED
#define NO_MEMORY_LOCK (GPU(device)->arch < 80 || GPU(device)->arch == 90)

nvmlReturn_t nvmlDeviceGetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t *mode) {
    ENTER_GPU();
    *mode = load(device)->persistence;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetPersistenceMode(nvmlDevice_t device, nvmlEnableState_t mode) {
    ENTER_GPU();
    load(device)->persistence = mode;
    /* nvml.h 13.0, at this function: on such a GPU, turning it off ends the handle. */
    stale_handle[INDEX(device)] = machine.coherent_memory && !mode;
    return save();
}

nvmlReturn_t nvmlDeviceGetSupportedMemoryClocks(nvmlDevice_t device, unsigned *count, unsigned *clocks) {
    ENTER_UNLESS(0);
    return list_clocks(MEMORY_LOW, MEMORY_MAX, MEMORY_MAX - MEMORY_LOW, count, clocks);
}

nvmlReturn_t nvmlDeviceGetSupportedGraphicsClocks(nvmlDevice_t device, unsigned memory, unsigned *count, unsigned *clocks) {
    ENTER_UNLESS(0);
    return is_memory(memory) ? list_clocks(GRAPHICS_MIN, GRAPHICS_MAX, STEP, count, clocks) : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceSetGpuLockedClocks(nvmlDevice_t device, unsigned lowest, unsigned highest) {
    ENTER_UNLESS(GPU(device)->arch < 70);
    if (lowest != highest || !is_graphics(highest)) return NVML_ERROR_INVALID_ARGUMENT;
    load(device)->graphics_lock = highest;
    return save();
}

nvmlReturn_t nvmlDeviceResetGpuLockedClocks(nvmlDevice_t device) {
    ENTER_UNLESS(GPU(device)->arch < 70);
    load(device)->graphics_lock = 0;
    return save();
}

nvmlReturn_t nvmlDeviceSetMemoryLockedClocks(nvmlDevice_t device, unsigned lowest, unsigned highest) {
    ENTER_UNLESS(NO_MEMORY_LOCK);
    if (lowest != highest || !is_memory(highest)) return NVML_ERROR_INVALID_ARGUMENT;
    load(device)->memory_lock = highest;
    return save();
}

nvmlReturn_t nvmlDeviceResetMemoryLockedClocks(nvmlDevice_t device) {
    ENTER_UNLESS(NO_MEMORY_LOCK);
    load(device)->memory_lock = 0;
    return save();
}

nvmlReturn_t nvmlDeviceGetDefaultApplicationsClock(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz) {
    ENTER_UNLESS(machine.no_application_clocks);
    *mhz = type == NVML_CLOCK_MEM ? MEMORY_MAX : GRAPHICS_DEFAULT;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetApplicationsClock(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz) {
    ENTER_UNLESS(machine.no_application_clocks);
    struct clocks *state = load(device);
    *mhz = type == NVML_CLOCK_MEM ? state->application_memory ?: MEMORY_MAX : state->application_graphics ?: GRAPHICS_DEFAULT;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceSetApplicationsClocks(nvmlDevice_t device, unsigned memory, unsigned graphics) {
    ENTER_UNLESS(machine.no_application_clocks);
    if (!is_memory(memory) || !is_graphics(graphics)) return NVML_ERROR_INVALID_ARGUMENT;
    struct clocks *state = load(device);
    state->application_memory = memory;
    state->application_graphics = graphics;
    return save();
}

nvmlReturn_t nvmlDeviceResetApplicationsClocks(nvmlDevice_t device) {
    ENTER_UNLESS(machine.no_application_clocks);
    struct clocks *state = load(device);
    state->application_memory = state->application_graphics = 0;
    return save();
}
