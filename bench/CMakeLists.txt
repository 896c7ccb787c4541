set(TK_BENCH_PYTORCH_PREFIX "" CACHE PATH "A conda environment with libtorch; if set, tk_bench_pytorch is built too")

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(TBB REQUIRED)
find_package(benchmark REQUIRED)

# Workloads, their data, and tk's calls on them.
add_library(tk_bench_calls STATIC
  array.cpp comparisons.cpp problem.cpp random_layout_workload.cpp random_plan_workload.cpp random_workload.cpp
  workload.cpp contenders/library.cpp)
target_include_directories(tk_bench_calls PUBLIC .)
target_link_libraries(tk_bench_calls PUBLIC tk::tk PRIVATE Eigen3::Eigen)

set(loops contenders/csr_loop.cpp contenders/plain_loop.cpp contenders/segment_loop.cpp contenders/strided_loop.cpp)
add_library(tk_bench_harness STATIC case.cpp harness.cpp lineup.cpp ${loops})
target_link_libraries(tk_bench_harness PUBLIC tk_bench_calls PRIVATE Eigen3::Eigen benchmark::benchmark)
# Integers wrap, and products are rounded before they are added, as in tk.
set_property(SOURCE ${loops} PROPERTY COMPILE_OPTIONS -march=native -fwrapv -ffp-contract=off)
set_property(SOURCE harness.cpp PROPERTY COMPILE_DEFINITIONS
  "TK_BENCH_VERSIONS=\"${PROJECT_VERSION} (${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION})\"")

add_executable(tk_bench tk_bench.cpp)
target_link_libraries(tk_bench PRIVATE tk_bench_harness TBB::tbb)

if(NOT BUILD_SHARED_LIBS) # which hides the planner
  add_executable(tk_regret regret.cpp)
  target_link_libraries(tk_regret PRIVATE tk_bench_calls tk_internals)
endif()

if(TK_BENCH_PYTORCH_PREFIX)
  # Torch's own CMake package would add the environment's other packages to this build's.
  add_executable(tk_bench_pytorch tk_bench_pytorch.cpp contenders/pytorch.cpp)
  target_include_directories(tk_bench_pytorch SYSTEM PRIVATE "${TK_BENCH_PYTORCH_PREFIX}/include")
  target_link_directories(tk_bench_pytorch PRIVATE "${TK_BENCH_PYTORCH_PREFIX}/lib")
  # The environment's libgomp is the OpenMP runtime that libtorch loads.
  set_property(SOURCE tk_bench_pytorch.cpp PROPERTY COMPILE_OPTIONS -fopenmp)
  target_link_libraries(tk_bench_pytorch PRIVATE tk_bench_harness torch_cpu c10 gomp)
endif()
