#include <deep_jit/utils/exception.hpp>

#include "buffers/ep.hpp"

#define DISABLE_NVSHMEM
#define WITHOUT_LIBCUDA
#define WITH_NCCL
#include "module.hpp"
