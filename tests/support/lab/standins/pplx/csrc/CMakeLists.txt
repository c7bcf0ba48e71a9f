# Each trap is from upstream's csrc/CMakeLists.txt at 0b55aba.
cmake_minimum_required(VERSION 3.22)
project(PPLXKernels LANGUAGES CXX CUDA)

# A plain variable, so no option and no environment variable overrides it.
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(CUDAToolkit REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Torch REQUIRED)  # turns TORCH_CUDA_ARCH_LIST into nvcc's flags
find_package(NVSHMEM REQUIRED)

# Only preprocessed: that finds a missing header and too old a standard, and saves the minute that a compile takes.
add_library(torch_headers OBJECT torch_headers.cpp)
target_compile_options(torch_headers PRIVATE -E)

add_library(pplx_kernels SHARED bindings.cpp put.cu)
foreach(target torch_headers pplx_kernels)
  target_include_directories(${target} SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE c10 torch torch_cpu c10_cuda torch_cuda CUDA::cudart Python::Module)
endforeach()
# The combined static library. The pinned commit is from before pull request 33, which moved to the shared one.
target_link_libraries(pplx_kernels PRIVATE CUDA::cuda_driver nvshmem::nvshmem)
set_target_properties(pplx_kernels PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_SOURCE_DIR}/../src/pplx_kernels)
