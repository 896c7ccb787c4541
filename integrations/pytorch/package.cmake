# What a build under pip adds: it finds the PyTorch of the Python that runs pip, and builds tk itself.

# conda-forge's PyTorch links its libraries from the environment's lib/, and keeps its headers beside that.
execute_process(
  COMMAND ${Python_EXECUTABLE} -c [[
import pathlib, sys, torch
c10 = pathlib.Path(torch.__file__).with_name("lib") / "libc10.so"
print(c10.resolve().parents[1], sys.prefix, torch.__version__, sep=";", end="")]]
  OUTPUT_VARIABLE answers ERROR_VARIABLE complaint RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "tk-kernels is built against the PyTorch that will run it, and none can be imported. Install "
                      "torch and scikit-build-core, and give pip the option --no-build-isolation.\n${complaint}")
endif()
list(POP_FRONT answers HOST_PREFIX python_prefix torch_version)
file(WRITE ${PROJECT_BINARY_DIR}/built_for.txt "${torch_version}")

function(require_header variable header debian_package conda_package)
  find_path(${variable} ${header} HINTS ${python_prefix}/include)
  if(NOT ${variable})
    message(FATAL_ERROR "The header ${header} is missing. Install it with `apt install ${debian_package}` or "
                        "`conda install -c conda-forge ${conda_package}`.")
  endif()
endfunction()
require_header(TK_XSIMD_INCLUDE_DIR xsimd/xsimd.hpp libxsimd-dev xsimd)
require_header(TK_DLPACK_INCLUDE_DIR dlpack/dlpack.h libdlpack-dev dlpack)

# PyTorch has threads of its own.
set(TK_WITH_TBB OFF)
set(BUILD_SHARED_LIBS OFF)
add_subdirectory(../.. tk EXCLUDE_FROM_ALL)
