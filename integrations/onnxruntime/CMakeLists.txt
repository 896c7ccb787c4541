cmake_minimum_required(VERSION 3.25)
project(tk_onnxruntime LANGUAGES CXX)

find_package(tk REQUIRED)
# The headers alone: the process that loads the library passes it ONNX Runtime's functions.
find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_cxx_api.h
          PATHS ${HOST_PREFIX}/include/onnxruntime/core/session NO_DEFAULT_PATH REQUIRED)

add_library(tk_onnxruntime MODULE library.cpp)
target_compile_features(tk_onnxruntime PRIVATE cxx_std_20)
target_compile_definitions(tk_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
target_include_directories(tk_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(tk_onnxruntime PRIVATE tk::tk)
# Hidden visibility alone leaves in what the standard library's templates make of this code.
target_link_options(tk_onnxruntime PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tk_onnxruntime PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
