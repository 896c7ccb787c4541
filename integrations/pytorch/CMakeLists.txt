# pip builds the Python package's library from here, and tk with it. Without pip this builds libtk_pytorch.so, against
# an installed tk and the PyTorch whose include/ and lib/ lie in HOST_PREFIX.
cmake_minimum_required(VERSION 3.25)
project(tk_pytorch LANGUAGES CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

if(SKBUILD)
  include(package.cmake)
else()
  find_package(tk REQUIRED)
endif()

# Torch's own CMake package also wants the development files of MKL and protobuf.
find_path(aten_include_dir ATen/Parallel.h PATHS ${HOST_PREFIX}/include NO_DEFAULT_PATH NO_CACHE)
if(NOT aten_include_dir)
  message(FATAL_ERROR "PyTorch's header ATen/Parallel.h is not in ${HOST_PREFIX}/include. Install a PyTorch that comes "
                      "with its headers: torch from PyPI, or pytorch-cpu from conda-forge.")
endif()
find_library(c10_library c10 PATHS ${HOST_PREFIX}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_library(torch_cpu_library torch_cpu PATHS ${HOST_PREFIX}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)

set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

add_library(tk_pytorch_routes OBJECT library/routes.cpp)
set_target_properties(tk_pytorch_routes PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(tk_pytorch_routes PUBLIC cxx_std_20)
# Without this, at::parallel_for runs on one thread. No OpenMP runtime is linked: libtorch brings the one to use.
target_compile_options(tk_pytorch_routes PUBLIC -fopenmp)
target_include_directories(tk_pytorch_routes SYSTEM PUBLIC ${aten_include_dir})
target_link_libraries(tk_pytorch_routes PUBLIC tk::tk ${torch_cpu_library} ${c10_library})

add_library(tk_pytorch MODULE library/by_path.cpp)
target_link_libraries(tk_pytorch PRIVATE tk_pytorch_routes)

if(SKBUILD)
  add_library(tk_torch_package MODULE library/operators.cpp)
  # Without this, GCC does not vectorise the loops in ties.hpp. It changes no result.
  target_compile_options(tk_torch_package PRIVATE -fno-trapping-math)
  target_link_libraries(tk_torch_package PRIVATE tk_pytorch_routes)
  install(TARGETS tk_torch_package DESTINATION tk_kernels/torch)
  install(FILES ${PROJECT_BINARY_DIR}/built_for.txt DESTINATION tk_kernels/torch)
endif()
