file(GLOB sources CONFIGURE_DEPENDS
  ops/*.cpp planner/*.cpp strategies/*.cpp passes/*.cpp runtime/*.cpp dispatch/*.cpp)
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS kernels/*.cpp)

# The dtypes that have reductions become a bit each, in the order of tk::DType.
set(reduction_bits 0)
foreach(dtype IN LISTS TK_REDUCTION_DTYPES)
  list(FIND tk_dtypes ${dtype} bit)
  if(bit EQUAL -1)
    message(FATAL_ERROR "TK_REDUCTION_DTYPES has ${dtype}, which is none of: ${tk_dtypes}")
  endif()
  math(EXPR reduction_bits "${reduction_bits} | (1 << ${bit})")
endforeach()

# What all code that includes the headers of src must be compiled with. The sections let a linker drop what is unused.
add_library(tk_internals INTERFACE)
target_include_directories(tk_internals INTERFACE .)
target_compile_definitions(tk_internals INTERFACE TK_REDUCTION_DTYPES=${reduction_bits})
target_compile_options(tk_internals INTERFACE -ffunction-sections -fdata-sections)
function(tk_use_internals target)
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS)
    set_property(TARGET ${target} APPEND PROPERTY ${property} $<TARGET_PROPERTY:tk_internals,INTERFACE_${property}>)
  endforeach()
endfunction()

add_library(tk ${sources})
tk_use_internals(tk)
add_library(tk::tk ALIAS tk)
target_compile_features(tk PRIVATE cxx_std_20 INTERFACE cxx_std_17)
target_include_directories(tk PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_include_directories(tk SYSTEM PRIVATE ${TK_DLPACK_INCLUDE_DIR})
set_target_properties(tk PROPERTIES
  OUTPUT_NAME tk_kernels
  VERSION ${PROJECT_VERSION}
  SOVERSION 0
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  DEFINE_SYMBOL TK_BUILDING_SHARED)

# GCC's -O3 would make the layers above the kernels a quarter larger. Only these few files need its vectoriser.
target_compile_options(tk PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-O2>)
# These hold checks and plans of work, and no inner loop, so they are compiled for size.
set_property(SOURCE ops/batches.cpp ops/checks.cpp ops/conversion.cpp ops/index_put.cpp ops/masked.cpp ops/plan.cpp
  ops/plan_aggregate.cpp ops/plan_dot.cpp ops/plan_offsets.cpp ops/plan_softmax.cpp ops/scatter_nd.cpp
  strategies/chunked.cpp strategies/grouped.cpp strategies/partitioned.cpp strategies/rounds.cpp strategies/staged.cpp
  strategies/trial.cpp APPEND PROPERTY COMPILE_OPTIONS $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:-Os>)
# Packing the fields of a struct into vectors, to store them, costs a small call more than it saves.
target_compile_options(tk PRIVATE -fno-tree-slp-vectorize)
set_property(SOURCE passes/keep.cpp passes/windows.cpp
  APPEND PROPERTY COMPILE_OPTIONS -ftree-vectorize)

# Only a shared library is linked here.
target_link_options(tk PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--gc-sections>)

if(TK_WITH_TBB)
  target_link_libraries(tk PRIVATE TBB::tbb)
  set_property(SOURCE runtime/threads.cpp APPEND PROPERTY COMPILE_DEFINITIONS TK_WITH_TBB)
endif()

# The kernels, once per instruction set. Every function in such an object has a name of its own, xsimd's included, and
# link-time optimisation is off: otherwise the linker could hand AVX2 code to a caller that runs anywhere.
function(tk_add_kernels isa)
  set(target tk_kernels_${isa})
  add_library(${target} OBJECT ${kernel_sources})
  target_compile_features(${target} PRIVATE cxx_std_20)
  tk_use_internals(${target})
  target_include_directories(${target} SYSTEM PRIVATE ${TK_XSIMD_INCLUDE_DIR})
  target_compile_definitions(${target} PRIVATE TK_ISA=${isa} xsimd=tk_xsimd_${isa})
  # Optimised in every build type, so that library templates are inlined. The loops are vectorised by hand already, and
  # the compiler's vectoriser may fuse a complex product in spite of -ffp-contract=off.
  target_compile_options(${target} PRIVATE
    -O2 -fno-lto -fno-fast-math -ffp-contract=off -fno-tree-vectorize -fno-tree-slp-vectorize -fno-exceptions ${ARGN})
  # Kernels throw nothing and call nothing back, so only a call graph would miss their unwind tables.
  target_compile_options(${target} PRIVATE
    $<$<AND:$<CONFIG:Release>,$<PLATFORM_ID:Linux>>:-fno-asynchronous-unwind-tables>)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    INTERPROCEDURAL_OPTIMIZATION OFF)
  target_sources(tk PRIVATE $<TARGET_OBJECTS:${target}>)
  string(TOUPPER TK_HAS_${isa} available)
  target_compile_definitions(tk_internals INTERFACE ${available})
  set_property(GLOBAL APPEND PROPERTY TK_KERNEL_TARGETS ${target})
endfunction()

tk_add_kernels(baseline $<$<PLATFORM_ID:Emscripten>:-msimd128>)
if(TK_ENABLE_AVX2 AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  # GCC on Windows aligns the stack to 16 bytes alone, and yet spills wider registers with moves that need more.
  set(unaligned_spills $<$<AND:$<PLATFORM_ID:Windows>,$<CXX_COMPILER_ID:GNU>>:-Wa,-muse-unaligned-vector-move>)
  # Skylake and its heirs decode a jump that meets a 32-byte boundary anew each time. That cost the 1-D loops a third.
  set(aligned_jumps $<$<CXX_COMPILER_ID:GNU>:-Wa$<COMMA>>-mbranches-within-32B-boundaries)
  # Allocating registers loop by loop, GCC spills a pointer of the 1-D loops for int32 keys, which cost up to 1.6x.
  set(one_allocation $<$<CXX_COMPILER_ID:GNU>:-fira-region=one>)
  # Padding before the targets of jumps is 2% of the code.
  set(no_padding $<$<CXX_COMPILER_ID:GNU>:-falign-jumps=1>)
  # Intel's cores from Core 2 to Haswell take PREFETCHW for a no-op.
  target_compile_options(tk PRIVATE ${no_padding} -mprfchw)
  # GCC copies a struct of over 256 bytes, such as a Block, with REP MOVS, which takes 15 ns to start on a Zen 3.
  target_compile_options(tk PRIVATE
    $<$<CXX_COMPILER_ID:GNU>:-mmemcpy-strategy=vector_loop:512:noalign$<COMMA>libcall:-1:noalign>)
  # Here the baseline serves only processors without AVX2, so it is laid out for size.
  target_compile_options(tk_kernels_baseline PRIVATE ${one_allocation} ${no_padding}
    "$<$<CXX_COMPILER_ID:GNU>:-falign-loops=1;-falign-functions=1;-freorder-blocks-algorithm=simple>")
  set(shared_flags -mbmi2 -mf16c -mprfchw ${unaligned_spills} ${aligned_jumps} ${one_allocation} ${no_padding})
  tk_add_kernels(avx2 -mavx2 ${shared_flags})
  if(TK_ENABLE_AVX512)
    tk_add_kernels(avx512 -mavx512f -mavx512cd -mavx512dq -mavx512bw ${shared_flags})
    # GCC 12 warns about its own intrinsics, which start from a vector that is undefined on purpose.
    target_compile_options(tk_kernels_avx512 PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  endif()
endif()
