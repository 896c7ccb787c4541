# Uses an installed tk from a project that has one language: -DLANGUAGE=C or -DLANGUAGE=CXX.
cmake_minimum_required(VERSION 3.25)
project(installed LANGUAGES ${LANGUAGE})

find_package(tk 0.1 REQUIRED)

if(LANGUAGE STREQUAL C)
  add_executable(consumer ../main.c ../backend.c)
else()
  add_executable(consumer ../main.cpp)
endif()
target_link_libraries(consumer PRIVATE tk::tk)
