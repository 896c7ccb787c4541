add_library(tk
  ops/c_api.cpp
  ops/checks.cpp
  ops/copy.cpp
  ops/describe.cpp
  ops/fill.cpp
  ops/gather.cpp
  ops/index.cpp
  ops/plan.cpp
  ops/scatter.cpp
  ops/scatter_nd.cpp
  ops/stray_index.cpp
  ops/value.cpp
  schedule/axes.cpp
  schedule/choose.cpp
  schedule/copy.cpp
  schedule/direct.cpp
  schedule/grouped.cpp
  schedule/hints.cpp
  schedule/linearize.cpp
  schedule/machine.cpp
  schedule/partitioned.cpp
  schedule/presorted.cpp
  schedule/scratch.cpp
  schedule/sort.cpp
  schedule/staged.cpp
  schedule/survey.cpp
  schedule/targets.cpp
  schedule/threads.cpp
  schedule/tiling.cpp
  dispatch/dispatch.cpp)
add_library(tk::tk ALIAS tk)
target_compile_features(tk PRIVATE cxx_std_20 INTERFACE cxx_std_17)
target_include_directories(tk PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_include_directories(tk SYSTEM PRIVATE ${TK_DLPACK_INCLUDE_DIR})
set_target_properties(tk PROPERTIES
  OUTPUT_NAME tk_kernels
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  DEFINE_SYMBOL TK_BUILDING_SHARED)

if(TK_WITH_TBB)
  target_link_libraries(tk PRIVATE TBB::tbb)
  set_property(SOURCE schedule/threads.cpp APPEND PROPERTY COMPILE_DEFINITIONS TK_WITH_TBB)
endif()

# The kernels, once per instruction set. Every function in such an object has a name of its own, xsimd's included, and
# link-time optimisation is off: otherwise the linker could hand AVX2 code to a caller that runs anywhere.
function(tk_add_kernels isa)
  set(target tk_kernels_${isa})
  add_library(${target} OBJECT kernels/table.cpp)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE .)
  target_include_directories(${target} SYSTEM PRIVATE ${TK_XSIMD_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE TK_ISA=${isa} TK_ISA_NAME="${isa}" xsimd=tk_xsimd_${isa})
  # Optimised in every build type, so that library templates are inlined. The loops are vectorised by hand already, and
  # the compiler's vectoriser may fuse a complex product in spite of -ffp-contract=off.
  target_compile_options(${target} PRIVATE
    -O2 -fno-lto -fno-fast-math -ffp-contract=off -fno-tree-vectorize -fno-tree-slp-vectorize -fno-exceptions ${ARGN})
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    INTERPROCEDURAL_OPTIMIZATION OFF)
  target_sources(tk PRIVATE $<TARGET_OBJECTS:${target}>)
  string(TOUPPER TK_HAS_${isa} available)
  set_property(SOURCE dispatch/dispatch.cpp APPEND PROPERTY COMPILE_DEFINITIONS ${available})
  set_property(GLOBAL APPEND PROPERTY TK_KERNEL_TARGETS ${target})
endfunction()

tk_add_kernels(baseline)
if(TK_ENABLE_AVX2 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  tk_add_kernels(avx2 -mavx2 -mbmi2 -mf16c)
  if(TK_ENABLE_AVX512)
    tk_add_kernels(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw -mbmi2 -mf16c)
    # GCC 12 warns about its own intrinsics, which start from a vector that is undefined on purpose.
    target_compile_options(tk_kernels_avx512 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  endif()
endif()
