#include "configs.cuh"

#include "../put.cuh"
