set(TK_BENCH_PYTORCH_PREFIX "" CACHE PATH "A conda environment with libtorch; if set, tk_bench_pytorch is built too")

find_package(benchmark REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(Threads REQUIRED)

# It takes tk's headers and not the library, which stays out of PyTorch's process.
add_library(tk_bench_harness STATIC array.cpp harness.cpp problem.cpp workloads.cpp contenders/plain_loop.cpp)
target_compile_features(tk_bench_harness PUBLIC cxx_std_20)
target_include_directories(tk_bench_harness PUBLIC . "$<TARGET_PROPERTY:tk,INTERFACE_INCLUDE_DIRECTORIES>")
target_link_libraries(tk_bench_harness PUBLIC benchmark::benchmark PRIVATE Eigen3::Eigen)

add_executable(tk_bench tk_bench.cpp contenders/baselines.cpp contenders/library.cpp)
target_link_libraries(tk_bench PRIVATE tk_bench_harness tk::tk Eigen3::Eigen Threads::Threads)
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
set(libraries "Eigen ${Eigen3_VERSION}, Google Benchmark ${benchmark_VERSION}")
target_compile_definitions(tk_bench PRIVATE "TK_BENCH_VERSIONS=\"${PROJECT_VERSION} (${compiler}, ${libraries})\"")

if(TK_BENCH_PYTORCH_PREFIX)
  # Torch's own CMake package would add the environment's other packages to this build's.
  add_executable(tk_bench_pytorch tk_bench_pytorch.cpp contenders/pytorch.cpp)
  target_include_directories(tk_bench_pytorch SYSTEM PRIVATE "${TK_BENCH_PYTORCH_PREFIX}/include")
  target_link_directories(tk_bench_pytorch PRIVATE "${TK_BENCH_PYTORCH_PREFIX}/lib")
  target_link_libraries(tk_bench_pytorch PRIVATE tk_bench_harness torch_cpu c10)
endif()
