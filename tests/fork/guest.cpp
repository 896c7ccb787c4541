// tk as a library that the host loads when it likes.
#include <algorithm>
#include <vector>

#include <tk/fill.hpp>

/// Whether a fill with the default options is right. It is large enough for several threads.
extern "C" bool fills() {
  std::vector<float> data(1 << 19);
  return tk::fill({data.data(), {data.size()}}, 7).ok() && std::ranges::count(data, 7.0F) == std::ssize(data);
}
