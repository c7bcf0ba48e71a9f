#include <fmt/base.h>  // from a submodule

#include "kernels/legacy/compiled.cuh"

#define CPU_TIMEOUT LEGACY_NUM_CPU_TIMEOUT_SECS
#define WITH_NCCL
#include "module.hpp"
