#include "kernels/configs.cuh"

#define CPU_TIMEOUT NUM_CPU_TIMEOUT_SECS
#include "module.hpp"
