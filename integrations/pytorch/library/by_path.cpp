// What sets libtk_pytorch.so apart from the Python package's library: loading it is all that a program has to do.
#include "routes.hpp"

namespace {

struct EnableOnLoad {
  EnableOnLoad() {
    tk_pytorch::define_controls("tk");
    tk_pytorch::set_enabled(true);
  }
};

const EnableOnLoad enable_on_load;

}  // namespace
