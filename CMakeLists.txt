cmake_minimum_required(VERSION 3.25)
project(gpumend VERSION 0.1.0 LANGUAGES CXX)

option(GPUMEND_CONTROLLER "Build the controller too. Without it, only the agent and the probe are built" ON)
option(GPUMEND_TESTS "Build the unit tests" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Designated initializers leave members at their defaults on purpose.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wconversion;-Wno-missing-field-initializers>")
# GCC 12 reports overlaps and uninitialized reads that are not there, inside std::string and std::optional.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
# A unity build includes each source file, and GCC then takes it for a header that several could share.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>")
# A broken invariant must stop the program, not reboot the wrong machine.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
# The agent must not need the libraries that only `gpumend diagnose` calls.
add_link_options(LINKER:--as-needed)

find_package(Boost 1.74 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(pugixml REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
find_package(utf8cpp REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
if(GPUMEND_CONTROLLER)
  find_package(CURL 7.87 REQUIRED)  # built with OpenSSL
  find_package(date REQUIRED)
  find_package(LibArchive REQUIRED)
  find_package(PostgreSQL 14 REQUIRED)
  find_package(SQLite3 REQUIRED)
  pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
endif()

include(cmake/targets.cmake)
add_subdirectory(src)
include(cmake/install.cmake)

if(GPUMEND_CONTROLLER)
  add_executable(bench-fabric EXCLUDE_FROM_ALL bench/fabric.cpp)
  target_link_libraries(bench-fabric PRIVATE gpumend_safety gpumend_platform)
  add_executable(bench-load EXCLUDE_FROM_ALL bench/load.cpp)
  target_link_libraries(bench-load PRIVATE gpumend_platform OpenSSL::SSL)
  add_executable(fingerprint EXCLUDE_FROM_ALL bench/fingerprint.cpp)
  target_link_libraries(fingerprint PRIVATE gpumend_safety gpumend_codec)
  set_target_properties(bench-fabric bench-load fingerprint PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

if(GPUMEND_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
