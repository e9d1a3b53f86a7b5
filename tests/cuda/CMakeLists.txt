# Install it as libcuda.so.1, beside the stand-in for NVML. Links to it named libcublasLt.so.12, libcublas.so.12 and
# libnccl.so.2 make it stand in for those too.
add_library(cuda-standin MODULE driver.cpp gpu.cpp kernels.cpp libraries.cpp)
# A test loads it on glibc 2.34.
target_sources(cuda-standin PRIVATE ../../src/agent/lean/old_glibc.cpp)
target_include_directories(cuda-standin PRIVATE .. ../../src ../../bench)
target_link_libraries(cuda-standin PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(cuda-standin PRIVATE ${private_runtime})
set_target_properties(cuda-standin PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD OFF
                                              LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
# An emulated guest runs the kernels. They have pragmas that are for clang.
set_source_files_properties(kernels.cpp PROPERTIES COMPILE_OPTIONS "-O3;-Wno-unknown-pragmas")

# scripts/check-gpu builds these two by itself. They are declared here so that clang-tidy can see them.
add_executable(gpu-baseline EXCLUDE_FROM_ALL ../../bench/gpu_baseline.cpp)
target_link_libraries(gpu-baseline PRIVATE gpumend_probe)
add_executable(nvml-child EXCLUDE_FROM_ALL ../../bench/nvml_child.cpp ../../src/agent/checks/nvml_child.cpp)
target_link_libraries(nvml-child PRIVATE gpumend_probe)
