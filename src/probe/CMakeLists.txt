# This folder also builds alone, with only a compiler: cmake -S src/probe -B build-probe && cmake --build build-probe
cmake_minimum_required(VERSION 3.25)
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(gpumend-probe LANGUAGES CXX)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_BUILD_TYPE Release)
endif()

option(GPUMEND_CUDA "Build the probe's GPU tests, if CUDA is found" ON)
find_package(Threads REQUIRED)

add_library(gpumend_probe STATIC compute.cpp host_device.cpp host_io.cpp memory.cpp result.cpp tests.cpp
                                 transfer.cpp)
target_include_directories(gpumend_probe PUBLIC ..)
target_link_libraries(gpumend_probe PUBLIC Threads::Threads)
add_executable(gpumend-probe probe_main.cpp options.cpp)
target_link_libraries(gpumend-probe PRIVATE gpumend_probe)

if(GPUMEND_CUDA)
  find_package(CUDAToolkit 11.8 QUIET)
endif()
if(NOT GPUMEND_CUDA OR NOT CUDAToolkit_NVCC_EXECUTABLE OR NOT TARGET CUDA::cublasLt)
  target_sources(gpumend-probe PRIVATE no_cuda.cpp)
  return()
endif()

set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
# Code for the A100, which the driver compiles for later GPUs. cuBLAS brings its own for each.
set(CMAKE_CUDA_ARCHITECTURES 80 90-real CACHE STRING "")
enable_language(CUDA)
target_sources(gpumend-probe PRIVATE cuda/cuda_device.cpp cuda/kernels.cu cuda/all_reduce.cpp)
set_target_properties(gpumend-probe PROPERTIES CUDA_STANDARD 17 CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
target_link_libraries(gpumend-probe PRIVATE CUDA::cudart_static CUDA::cublasLt)

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  target_include_directories(gpumend-probe SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(gpumend-probe PRIVATE ${NCCL_LIBRARY})
  target_compile_definitions(gpumend-probe PRIVATE GPUMEND_NCCL)
endif()
