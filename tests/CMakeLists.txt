find_package(Catch2 REQUIRED)
find_package(Eigen3 REQUIRED)
find_package(Threads REQUIRED)

option(TK_UNITY_TESTS "Compile the tests as one file: quicker from scratch, and slower after an edit" OFF)
set(CMAKE_UNITY_BUILD ${TK_UNITY_TESTS})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The reference and the generators, which the fuzzer shares. They do the tests' heavy work, so only they are optimised.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tk_test_support STATIC ${support_sources})
target_include_directories(tk_test_support PUBLIC .)
target_include_directories(tk_test_support SYSTEM PUBLIC ${TK_DLPACK_INCLUDE_DIR})
target_compile_options(tk_test_support PRIVATE -O1 -ffp-contract=off)
target_link_libraries(tk_test_support PUBLIC tk::tk tk_internals Eigen3::Eigen Threads::Threads)

file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
string(REGEX MATCH "-fsanitize=" sanitized "${CMAKE_CXX_FLAGS}")
if(sanitized OR (WIN32 AND BUILD_SHARED_LIBS)) # A DLL does not call the program's operator new.
  list(REMOVE_ITEM test_sources footprint_test.cpp)
endif()
if(sanitized)
  list(REMOVE_ITEM test_sources stack_test.cpp)
endif()
if(EMSCRIPTEN) # which is built without threads, and has one floating-point mode
  list(REMOVE_ITEM test_sources threads_test.cpp)
  set(filter ~[threads])
endif()
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread") # A call may read elements that a neighbour is writing.
  set(filter ~[neighbours])
endif()
if(BUILD_SHARED_LIBS) # which hides the engine's seam
  list(REMOVE_ITEM test_sources layouts_test.cpp loops_test.cpp new_reduction_test.cpp planner_test.cpp query_test.cpp
       stack_test.cpp stores_test.cpp strategies_test.cpp tbb_test.cpp walk_test.cpp)
endif()
if(TK_WITH_TBB)
  find_package(TBB REQUIRED)
else()
  list(REMOVE_ITEM test_sources tbb_test.cpp)
endif()

get_property(kernel_targets GLOBAL PROPERTY TK_KERNEL_TARGETS)
list(TRANSFORM kernel_targets REPLACE "^tk_kernels_" "" OUTPUT_VARIABLE isas)
if(CMAKE_CXX_FLAGS MATCHES "undefined")
  # The kernels touch memory through memcpy alone, which ASan watches. Checks on each pointer and reference would add
  # nothing, and keep their locals out of registers, which multiplies the build time.
  foreach(target IN LISTS kernel_targets)
    target_compile_options(${target} PRIVATE -fno-sanitize=null,alignment,object-size,pointer-overflow,vptr)
  endforeach()
endif()
list(JOIN isas " " built_isas)
set(skip_code 77)

add_executable(tk_tests main.cpp ${test_sources})
target_compile_options(tk_tests PRIVATE -O0)
target_link_libraries(tk_tests PRIVATE tk_test_support Catch2::Catch2 $<$<BOOL:${TK_WITH_TBB}>:TBB::tbb>)
if(NOT TK_UNITY_TESTS)
  # Parsing these takes longer than compiling most test files. main.cpp configures Catch2 in its own way.
  target_precompile_headers(tk_tests PRIVATE support/catch.hpp <tk/tk.hpp> <complex> <functional> <thread>)
  set_property(SOURCE main.cpp PROPERTY SKIP_PRECOMPILE_HEADERS ON)
endif()
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS TK_BUILT_ISAS="${built_isas}" TK_SKIP_CODE=${skip_code})

if(NOT BUILD_SHARED_LIBS)
  # A reduction that is not the library's, compiled as a kernel in a namespace of its own.
  add_library(tk_test_kernels OBJECT kernels/l2_norm.cpp)
  target_include_directories(tk_test_kernels PRIVATE .)
  target_include_directories(tk_test_kernels SYSTEM PRIVATE ${TK_XSIMD_INCLUDE_DIR})
  target_compile_definitions(tk_test_kernels PRIVATE TK_ISA=test_isa xsimd=tk_xsimd_test)
  target_compile_options(tk_test_kernels PRIVATE $<TARGET_PROPERTY:tk_kernels_baseline,COMPILE_OPTIONS>)
  target_link_libraries(tk_test_kernels PRIVATE tk_internals)
  target_link_libraries(tk_tests PRIVATE tk_test_kernels)
endif()

set(run_tests ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:tk_tests>)
add_test(NAME best_isa COMMAND ${run_tests} [isa])
set_tests_properties(best_isa PROPERTIES ENVIRONMENT_MODIFICATION TK_ISA=unset:)

if(NOT EMSCRIPTEN) # whose programs do not see the environment
  foreach(setting unset 0 1)
    add_test(NAME trace_${setting} COMMAND ${run_tests} [trace])
  endforeach()
  set_tests_properties(trace_unset PROPERTIES ENVIRONMENT_MODIFICATION TK_TRACE=unset: FAIL_REGULAR_EXPRESSION "tk: ")
  set_tests_properties(trace_0 PROPERTIES ENVIRONMENT TK_TRACE=0 FAIL_REGULAR_EXPRESSION "tk: ")
  string(JOIN "[^\n]*\ntk: " all_lines "tk: fill of" "copy of" "index_select gather [^\n]*too small"
              "scatter_reduce sum [^\n]* 20000 updates [^\n]* us expected" "scatter_arg_reduce amax with arg"
              "plan_create of 2 updates" "plan_aggregate sum" "plan_from_offsets" "plan_dot" "plan_create" "plan_softmax")
  string(REPEAT "tk: [^\n]*\n" 12 one_too_many)
  set_tests_properties(trace_1 PROPERTIES ENVIRONMENT TK_TRACE=1 PASS_REGULAR_EXPRESSION "${all_lines}"
                       FAIL_REGULAR_EXPRESSION "${one_too_many};FAILED")
endif()

foreach(isa IN LISTS isas)
  add_test(NAME suite_${isa} COMMAND ${run_tests} ${filter})
  set_tests_properties(suite_${isa} PROPERTIES ENVIRONMENT TK_ISA=${isa} SKIP_RETURN_CODE ${skip_code})
  # The baseline may share code with anyone, and a sanitizer adds symbols of its own.
  if(NOT isa STREQUAL baseline AND NOT sanitized)
    add_test(NAME symbols_${isa}
             COMMAND ${CMAKE_COMMAND} -D NM=${CMAKE_NM} -D ISA=${isa} -D "OBJECTS=$<TARGET_OBJECTS:tk_kernels_${isa}>"
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/kernel_symbols.cmake)
  endif()
endforeach()

# Emulators and sanitizers have locks of their own, which a fork among threads may leave locked.
if(LINUX AND TK_WITH_TBB AND NOT CMAKE_CROSSCOMPILING_EMULATOR AND NOT sanitized)
  add_subdirectory(fork)
endif()

if(TK_BUILD_FUZZER)
  # The library's coverage is what should guide it, and tracing the reference would take most of its time.
  target_compile_options(tk_test_support PUBLIC -fno-sanitize=fuzzer-no-link)
  foreach(target IN LISTS kernel_targets)
    target_compile_options(${target} PRIVATE -fno-sanitize-coverage=trace-cmp,indirect-calls)
  endforeach()
  add_executable(tk_fuzz fuzz/fuzz.cpp)
  target_link_libraries(tk_fuzz PRIVATE tk_test_support)
  target_link_options(tk_fuzz PRIVATE -fsanitize=fuzzer)
endif()
