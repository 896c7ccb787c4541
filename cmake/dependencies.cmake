# Finds what the library is built with. A parent project's own targets come first, so that a program has one copy of each.

# tk_find_headers(VARIABLE HEADER TARGET...): sets VARIABLE to the include directories of a header-only library.
# Packages are not asked: xsimd 8's target links a package that may be missing, and DLPack's version is wrong.
function(tk_find_headers variable header)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      set(${variable} $<TARGET_PROPERTY:${target},INTERFACE_INCLUDE_DIRECTORIES> PARENT_SCOPE)
      return()
    endif()
  endforeach()
  find_path(${variable} ${header} REQUIRED)
endfunction()

tk_find_headers(TK_XSIMD_INCLUDE_DIR xsimd/xsimd.hpp xsimd::xsimd xsimd)
tk_find_headers(TK_DLPACK_INCLUDE_DIR dlpack/dlpack.h dlpack::dlpack dlpack)

if(TK_WITH_TBB AND NOT TARGET TBB::tbb)
  find_package(TBB REQUIRED)
endif()
