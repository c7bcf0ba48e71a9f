#include "compiled.cuh"

#include "../../put.cuh"
