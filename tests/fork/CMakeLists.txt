add_library(tk_fork_guest MODULE guest.cpp)
target_link_libraries(tk_fork_guest PRIVATE tk::tk)

add_executable(tk_fork_host host.cpp)
target_link_libraries(tk_fork_host PRIVATE TBB::tbb Threads::Threads ${CMAKE_DL_LIBS})
set_property(TARGET tk_fork_host PROPERTY ENABLE_EXPORTS ON) # its getenv and sysconf

foreach(case among_calls before_any_call before_loading in_first_use without_threads)
  add_test(NAME fork_${case} COMMAND tk_fork_host $<TARGET_FILE:tk_fork_guest> ${case})
endforeach()

add_test(NAME fork_no_guarded_statics COMMAND ${CMAKE_NM} --undefined-only $<TARGET_FILE:tk>)
set_tests_properties(fork_no_guarded_statics PROPERTIES FAIL_REGULAR_EXPRESSION __cxa_guard_acquire)
