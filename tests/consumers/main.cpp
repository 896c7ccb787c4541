#include <cstdint>
#include <cstdio>

#include <tk/tk.hpp>

int main() {
  float totals[2] = {10, 20};
  const std::int64_t keys[3] = {1, 0, 1};
  const float values[3] = {1, 2, 3};
  const tk::Status status = tk::scatter_reduce({totals, {2}}, 0, {keys, {3}}, tk::ConstTensorView(values, {3}),
                                               tk::Reduce::sum, /*include_self=*/true);
  std::printf("C++ on %s: %g %g %s\n", tk::isa(), totals[0], totals[1], status.message());
  return status.ok() && totals[0] == 12 && totals[1] == 24 ? 0 : 1;
}
