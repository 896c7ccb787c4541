cmake_minimum_required(VERSION 3.25)
project(tk VERSION 0.1.0 DESCRIPTION "Tensor write kernels for the CPU" LANGUAGES CXX)

option(TK_WITH_TBB "Run on oneTBB's threads when the host passes no executor" ON)
option(TK_ENABLE_AVX512 "Also compile the kernels for AVX-512" OFF)

add_subdirectory(src)
