cmake_minimum_required(VERSION 3.25)

file(STRINGS include/tk/version.h version_defines REGEX "^#define TK_KERNELS_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" version_numbers "${version_defines}")
list(JOIN version_numbers . version)
project(tk VERSION ${version} DESCRIPTION "Tensor write kernels for the CPU" LANGUAGES CXX)

option(TK_WITH_TBB "Run on oneTBB's threads when the host passes no executor" ON)
option(TK_ENABLE_AVX2 "On x86-64, compile the kernels for AVX2 as well as for SSE2" ON)
option(TK_ENABLE_AVX512 "Also compile the kernels for AVX-512" OFF)
set(tk_dtypes bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 complex64 complex128)
set(TK_REDUCTION_DTYPES "${tk_dtypes}" CACHE STRING "The dtypes that reductions are built for")
option(TK_INSTALL "Add tk's install rules" ${PROJECT_IS_TOP_LEVEL})

# tk has no modules, and the scan for them needs a tool that not every Clang comes with.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release, RelWithDebInfo or MinSizeRel" FORCE)
endif()

# Not an option(): while it is unset, tk follows BUILD_SHARED_LIBS from one configure to the next.
if(DEFINED TK_SHARED_LIBS)
  set(BUILD_SHARED_LIBS ${TK_SHARED_LIBS})
endif()

include(cmake/dependencies.cmake)
add_subdirectory(src)
include(cmake/required_flags.cmake)
if(EMSCRIPTEN)
  include(cmake/emscripten.cmake)
endif()
if(TK_INSTALL)
  include(cmake/install.cmake)
endif()

# A project that embeds tk gets the library and nothing else, whatever its own BUILD_TESTING says.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

option(BUILD_TESTING "Build the tests (needs Catch2 and Eigen)" ON)
option(TK_BUILD_FUZZER "With the tests, build the libFuzzer target tk_fuzz (needs Clang)" OFF)
option(TK_BUILD_EXAMPLES "Build the examples" OFF)
option(TK_BUILD_BENCHMARKS "Build the benchmarks (needs Google Benchmark, Eigen and oneTBB)" OFF)

# The library asks its users for C++17 alone.
set(CMAKE_CXX_STANDARD 20)

enable_testing()
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
if(TK_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(TK_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME tk-kernels-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
