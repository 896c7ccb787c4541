# An Emscripten host that gives no link option for tk's sake, and one that has chosen a stack size of its own.
cmake_minimum_required(VERSION 3.25)
project(emscripten_host LANGUAGES C)

find_package(tk REQUIRED)

add_executable(plain host.c)
add_executable(own_stack host.c)
target_link_options(own_stack PRIVATE -sSTACK_SIZE=3MB)
target_link_libraries(plain PRIVATE tk::tk)
target_link_libraries(own_stack PRIVATE tk::tk)
