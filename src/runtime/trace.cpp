#include "runtime/trace.hpp"

#include <algorithm>
#include <cstdarg>
#include <cstdio>

namespace tk::runtime {

void Line::append(const char* format, ...) {
  const int room = static_cast<int>(sizeof(text_)) - length_;
  std::va_list values;
  va_start(values, format);
  length_ += std::min(std::vsnprintf(text_ + length_, static_cast<std::size_t>(room), format, values), room - 1);
  va_end(values);
}

void Line::print() const { static_cast<void>(std::fprintf(stderr, "tk: %s\n", text_)); }

}  // namespace tk::runtime
