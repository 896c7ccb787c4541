# Overrides the flags of a parent project that would change tk's results, or stop it from compiling.

# tk promises IEEE arithmetic: NaNs, infinities and signed zeros, in the order written, with no fused products.
set(flags -fno-fast-math -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$"
   AND CMAKE_SIZEOF_VOID_P EQUAL 8)
  list(APPEND flags -mfpmath=sse)
endif()

# They are set on each source, because those options come last on the command line, after any that a target inherits.
set(sources)
get_directory_property(targets DIRECTORY src BUILDSYSTEM_TARGETS)
foreach(target IN LISTS targets)
  get_property(target_sources TARGET ${target} PROPERTY SOURCES)
  list(APPEND sources ${target_sources})
endforeach()
list(FILTER sources INCLUDE REGEX "\\.cpp$")
list(REMOVE_DUPLICATES sources)
foreach(source IN LISTS sources)
  cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR}/src)
  set_property(SOURCE ${source} DIRECTORY src APPEND PROPERTY COMPILE_OPTIONS ${flags})
  # oneTBB reports a lack of threads or memory by throwing. This file catches that, and no exception leaves it.
  if(TK_WITH_TBB AND source MATCHES "/threads\\.cpp$")
    set_property(SOURCE ${source} DIRECTORY src APPEND PROPERTY COMPILE_OPTIONS -fexceptions)
  endif()
endforeach()
