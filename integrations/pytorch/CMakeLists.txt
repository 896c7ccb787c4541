cmake_minimum_required(VERSION 3.25)
project(tk_pytorch LANGUAGES CXX)

find_package(tk REQUIRED)
# Torch's own CMake package also wants the development files of MKL and protobuf.
find_path(ATEN_INCLUDE_DIR ATen/Parallel.h PATHS ${HOST_PREFIX}/include NO_DEFAULT_PATH REQUIRED)
find_library(C10_LIBRARY c10 PATHS ${HOST_PREFIX}/lib NO_DEFAULT_PATH REQUIRED)
find_library(TORCH_CPU_LIBRARY torch_cpu PATHS ${HOST_PREFIX}/lib NO_DEFAULT_PATH REQUIRED)

add_library(tk_pytorch MODULE library.cpp)
target_compile_features(tk_pytorch PRIVATE cxx_std_20)
# Without this, at::parallel_for runs on one thread. No OpenMP runtime is linked: libtorch brings the one to use.
target_compile_options(tk_pytorch PRIVATE -fopenmp)
target_include_directories(tk_pytorch SYSTEM PRIVATE ${ATEN_INCLUDE_DIR})
target_link_libraries(tk_pytorch PRIVATE tk::tk ${TORCH_CPU_LIBRARY} ${C10_LIBRARY})
set_target_properties(tk_pytorch PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
