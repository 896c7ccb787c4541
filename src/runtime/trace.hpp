// The lines that the environment variable TK_TRACE asks for.
#pragma once

#include <cstdlib>
#include <string_view>

#include "dispatch/once.hpp"
#include "kernels/compiler.hpp"

namespace tk::runtime {

/// Whether TK_TRACE is set to anything but nothing or 0.
inline bool environment_asks_for_trace() noexcept {
  const char* const value = std::getenv("TK_TRACE");  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr && !std::string_view(value).empty() && std::string_view(value) != "0";
}

inline bool tracing() noexcept { return dispatch::Once<environment_asks_for_trace>::value(); }

/// Text that is put together on the stack, and cut short if it is too long.
class Line {
 public:
  TK_PRINTF(2) void append(const char* format, ...);
  [[nodiscard]] const char* c_str() const { return text_; }
  /// To the standard error stream, in one piece.
  void print() const;

 private:
  char text_[768] = {};
  int length_ = 0;
};

}  // namespace tk::runtime
