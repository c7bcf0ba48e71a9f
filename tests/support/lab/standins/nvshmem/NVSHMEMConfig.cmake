# cmake_config/NVSHMEMConfig.cmake.in at 0da1c6b: a user needs the toolkit and its CCCL, and the prefix a bin folder.
find_package(CUDAToolkit REQUIRED)
find_package(CCCL REQUIRED PATHS ${CUDAToolkit_LIBRARY_DIR}/cmake/cccl)
cmake_path(SET prefix NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../..)
if(NOT EXISTS ${prefix}/bin)
  message(FATAL_ERROR "this NVSHMEM has no bin folder")
endif()
set(NVSHMEM_INCLUDE_DIR ${prefix}/include)
include(${CMAKE_CURRENT_LIST_DIR}/NVSHMEMTargets.cmake)
