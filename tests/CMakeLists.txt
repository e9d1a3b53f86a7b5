find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "_main\\.cpp$|/nvml/|/cuda/")
set(tested gpumend_agent gpumend_probe gpumend_report)
if(GPUMEND_CONTROLLER)
  list(APPEND tested gpumend_bundle gpumend_inventory gpumend_controller gpumend_replay gpumend_safety)
else()
  # The tests of the agent's and the probe's folders, less the three files that also call the controller's.
  list(FILTER sources INCLUDE REGEX "/tests/(agent|base|catalog|codec|detect|model|platform|probe|support)/")
  list(FILTER sources EXCLUDE REGEX "/(nodes|samples|sweep)_test\\.cpp$|/codec/yaml/|/platform/curl/")
endif()
add_executable(unit-tests ${sources})
target_include_directories(unit-tests PRIVATE .)
target_compile_definitions(unit-tests PRIVATE PROJECT_FOLDER="${PROJECT_SOURCE_DIR}")
target_compile_options(unit-tests PRIVATE -O0)  # they build in half the time
target_link_libraries(unit-tests PRIVATE ${tested} GTest::gmock GTest::gtest_main rapidcheck)
set_target_properties(unit-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
gtest_discover_tests(unit-tests DISCOVERY_MODE PRE_TEST)

# It links only with the preset "fuzz". It is declared in every build so that clang-tidy can see it.
if(GPUMEND_CONTROLLER)
  add_executable(fuzz EXCLUDE_FROM_ALL fuzz/fuzz_main.cpp fuzz/targets.cpp)
  target_include_directories(fuzz PRIVATE .)
  target_link_libraries(fuzz PRIVATE gpumend_bundle gpumend_drivers gpumend_replay gpumend_report -fsanitize=fuzzer)
endif()

# NVIDIA's libraries bring no C++ runtime into the process, so a stand-in keeps its own to itself. -Bsymbolic stops it
# from calling the program's copy of a template, which would allocate with one runtime and free with the other.
set(private_runtime -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--exclude-libs,ALL LINKER:-Bsymbolic)

add_library(nvml-standin MODULE nvml/standin.cpp)
target_include_directories(nvml-standin PRIVATE ../src)
target_link_options(nvml-standin PRIVATE ${private_runtime})

add_subdirectory(cuda)
