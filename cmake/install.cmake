# The install rules: library, headers, CMake package and pkg-config file. No installed file names the prefix.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# What a static tk leaves to the final link. A C compiler adds no C++ runtime by itself.
set(needs_tbb OFF)
set(cxx_runtime)
if(NOT BUILD_SHARED_LIBS)
  set(needs_tbb ${TK_WITH_TBB})
  set(cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER cxx_runtime INCLUDE REGEX "c\\+\\+|^m$")
  list(TRANSFORM cxx_runtime PREPEND -l)
endif()
foreach(library IN LISTS cxx_runtime)
  set_property(TARGET tk APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<INSTALL_INTERFACE:$<$<LINK_LANGUAGE:C>:${library}>>)
endforeach()

install(TARGETS tk EXPORT tk-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/tk TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/tk-kernels)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tk)
configure_file(cmake/tk-config.cmake.in tk-config.cmake @ONLY)
write_basic_package_version_file(tk-config-version.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT tk-targets NAMESPACE tk:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/tk-config.cmake ${PROJECT_BINARY_DIR}/tk-config-version.cmake
        DESTINATION ${package_dir})
if(EMSCRIPTEN)
  install(FILES cmake/tk-own-stack-size.cmake DESTINATION ${package_dir})
endif()

file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(JOIN " " pc_link_options ${cxx_runtime} ${emscripten_heap} ${emscripten_stack})
set(pc_requires)
if(needs_tbb)
  set(pc_requires tbb)
endif()
configure_file(cmake/tk-kernels.pc.in tk-kernels.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tk-kernels.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
