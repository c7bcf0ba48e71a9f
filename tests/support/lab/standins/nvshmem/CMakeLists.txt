# A stand-in for NVSHMEM 3.4.5's source: its options, needs and installed layout, with none of its code.
# It moves no data. The files named below are upstream's, at df28141.
cmake_minimum_required(VERSION 3.19)

# cmake_config/NVSHMEMEnv.cmake: an environment variable gives only the default.
macro(setting name type default)
  if(DEFINED ENV{${name}})
    set(${name} "$ENV{${name}}" CACHE ${type} "")
  else()
    set(${name} "${default}" CACHE ${type} "")
  endif()
endmacro()

foreach(name MPI_SUPPORT IBRC_SUPPORT USE_GDRCOPY USE_MLX5DV NVTX
    BUILD_TESTS BUILD_EXAMPLES BUILD_PYTHON_LIB BUILD_HYDRA_LAUNCHER BUILD_TXZ_PACKAGE)
  setting(NVSHMEM_${name} BOOL ON)
endforeach()
foreach(name IBGDA_SUPPORT IBGDA_SUPPORT_GPUMEM_ONLY IBDEVX_SUPPORT LIBFABRIC_SUPPORT UCX_SUPPORT
    PMIX_SUPPORT SHMEM_SUPPORT USE_NCCL TIMEOUT_DEVICE_POLLING BUILD_PACKAGES)
  setting(NVSHMEM_${name} BOOL OFF)
endforeach()
setting(CUDA_HOME PATH /usr/local/cuda)
setting(GDRCOPY_HOME PATH /usr/local/gdrdrv)
setting(LIBFABRIC_HOME PATH /usr/local/libfabric)
setting(NVSHMEM_PREFIX PATH /usr/local/nvshmem)

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${CUDA_HOME}/bin/nvcc")
endif()
# CMakeLists.txt: without a list it compiles for six archs, whatever the node has.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CUDA_ARCHITECTURES 75-real 80-real 89-real 90-real 100-real 120 CACHE STRING "")
  set(CMAKE_CUDA_ARCHITECTURES ${CUDA_ARCHITECTURES})
endif()
set(CMAKE_INSTALL_PREFIX "${NVSHMEM_PREFIX}" CACHE PATH "")

project(NVSHMEM VERSION 3.4.5 LANGUAGES C CXX CUDA)
set(CMAKE_CXX_STANDARD 17)  # src/CMakeLists.txt, for CUDA 13
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH $ORIGIN)  # CMakeLists.txt: so the host library finds its plugins

# CMakeLists.txt asks for these, and for Python even when it builds no Python library.
find_package(CUDAToolkit REQUIRED)
find_package(CCCL REQUIRED PATHS ${CUDAToolkit_LIBRARY_DIR}/cmake/cccl)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
if(NVSHMEM_MPI_SUPPORT)
  find_package(MPI REQUIRED)
endif()
if(NVSHMEM_USE_GDRCOPY)
  find_path(GDRCOPY_INCLUDE gdrapi.h HINTS ${GDRCOPY_HOME}/include REQUIRED)
endif()
foreach(name BUILD_TESTS BUILD_EXAMPLES BUILD_PYTHON_LIB)
  if(NVSHMEM_${name})
    message(FATAL_ERROR "NVSHMEM_${name} is on, and the stand-in has no such part")
  endif()
endforeach()

add_custom_target(note_build COMMAND sh ${PROJECT_SOURCE_DIR}/note_build.sh nvshmem)
foreach(header nvshmem_version.h nvshmem_build_options.h)
  configure_file(src/include/non_abi/${header}.in include/non_abi/${header})
endforeach()

add_library(host_code OBJECT src/host.cpp)
add_library(device_code OBJECT src/device.cu)
add_library(nvshmem_host SHARED $<TARGET_OBJECTS:host_code>)
set_target_properties(nvshmem_host PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 3)
add_library(nvshmem_device STATIC $<TARGET_OBJECTS:device_code>)
# src/CMakeLists.txt: both in one. The changelog at 1bae7ad says that 3.5.19 dropped it.
add_library(nvshmem STATIC $<TARGET_OBJECTS:host_code> $<TARGET_OBJECTS:device_code>)
foreach(library host_code device_code nvshmem_host nvshmem_device nvshmem)
  add_dependencies(${library} note_build)
  target_link_libraries(${library} PRIVATE CUDA::cudart_static PUBLIC CCCL::CCCL)
  target_include_directories(${library}
    PRIVATE src/include ${PROJECT_BINARY_DIR}/include INTERFACE $<INSTALL_INTERFACE:include>)
endforeach()

# src/CMakeLists.txt: this program is always built, and links the driver's library.
add_executable(nvshmem-info src/info.c)
target_link_libraries(nvshmem-info CUDA::cuda_driver)

function(plugin name header)
  add_library(${name} SHARED src/plugin.cpp)
  add_dependencies(${name} note_build)
  target_compile_definitions(${name} PRIVATE "PLUGIN_HEADER=<${header}>")
  set_target_properties(${name} PROPERTIES PREFIX "" VERSION 3.0.0 SOVERSION 3)
  install(TARGETS ${name} EXPORT NVSHMEMTargets DESTINATION lib)
endfunction()

function(transport name header)
  string(TOUPPER ${name} option)
  if(NVSHMEM_${option}_SUPPORT)
    plugin(nvshmem_transport_${name} ${header})
    foreach(library ${ARGN})
      find_library(${library}_library ${library} HINTS ${LIBFABRIC_HOME}/lib REQUIRED)
      target_link_libraries(nvshmem_transport_${name} PRIVATE ${${library}_library})
    endforeach()
    target_include_directories(nvshmem_transport_${name} PRIVATE ${LIBFABRIC_HOME}/include)
  endif()
endfunction()

# src/CMakeLists.txt: the bootstrap that is always built, and what each transport includes and links.
plugin(nvshmem_bootstrap_uid sys/socket.h)
transport(ibrc infiniband/verbs.h)
transport(ibgda infiniband/mlx5dv.h mlx5)
transport(ibdevx infiniband/mlx5dv.h mlx5)
transport(libfabric rdma/fabric.h fabric)
transport(ucx ucp/api/ucp.h ucp ucs)

install(TARGETS nvshmem_host nvshmem_device nvshmem EXPORT NVSHMEMTargets DESTINATION lib)
install(TARGETS nvshmem-info DESTINATION bin)
install(DIRECTORY src/include ${PROJECT_BINARY_DIR}/include DESTINATION . FILES_MATCHING PATTERN "*.h")
install(EXPORT NVSHMEMTargets NAMESPACE nvshmem:: DESTINATION lib/cmake/nvshmem)
install(FILES NVSHMEMConfig.cmake DESTINATION lib/cmake/nvshmem)
