// Programs whose linked size tests/consumers/run checks. CALLS is 1 to fill, 2 to move and gather too, 3 to reduce too.
#include <cstdint>
#include <cstdio>
#include <cstring>

#include <tk/tk.hpp>

int main() {
  float cells[3] = {};
  const tk::TensorView self(cells, {3});
  bool works = tk::fill(self, 1).ok() && cells[2] == 1;

#if CALLS >= 2
  float pair[2] = {5, 7};
  const std::int64_t positions[2] = {2, 0};
  const tk::TensorView two(pair, {2});
  const tk::ConstTensorView index(positions, {2});
  works = works && tk::copy(self, self).ok() && tk::index_fill(self, 0, index, 2).ok() &&
          tk::scatter(self, 0, index, 3).ok() && tk::scatter(self, 0, index, two).ok() &&
          tk::scatter_nd(self, {positions, {2, 1}}, two).ok() && tk::index_copy(self, 0, index, two).ok() &&
          tk::gather(two, self, 0, index).ok() && tk::index_select(two, self, 0, index).ok() && cells[0] == 7;
#endif

#if CALLS >= 3
  // Against a tk that has reductions of float32 alone.
  std::int32_t counts[2] = {};
  const tk::Status left_out =
      tk::index_reduce({counts, {1}}, 0, {counts + 1, {1}}, {counts + 1, {1}}, tk::Reduce::sum, true);
  std::puts(left_out.message());
  works = works && tk::index_reduce(self, 0, index, two, tk::Reduce::sum, true).ok() && cells[0] == 14 &&
          left_out.code() == tk::StatusCode::unsupported &&
          std::strstr(left_out.message(), "TK_REDUCTION_DTYPES") != nullptr;
#endif
  return works ? 0 : 1;
}
