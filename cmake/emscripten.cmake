# The link options that a program needs for tk under Emscripten.

# A call may take 48 KiB of the default stack of 64, and nothing guards its end.
set(emscripten_stack -sSTACK_SIZE=1MB)
# By default a full heap aborts the program, before tk can do without scratch or return out_of_memory.
set(emscripten_heap -sABORTING_MALLOC=0)

target_link_options(tk INTERFACE ${emscripten_heap}
  $<$<NOT:$<BOOL:$<TARGET_PROPERTY:TK_HAS_OWN_STACK_SIZE>>>:${emscripten_stack}>)
include(${CMAKE_CURRENT_LIST_DIR}/tk-own-stack-size.cmake)
