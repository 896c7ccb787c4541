// A graph compiler folds a Fill node to a constant: tk::infer::fill checks the node and sizes the result, the compiler
// allocates it, and tk::fill writes it.
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <vector>

#include <tk/tk.hpp>

namespace {

struct FillNode {
  tk::DType dtype;
  tk::Dims shape;
  tk::Scalar value;  // of any type: the result has `dtype` all the same
};

using Constant = std::vector<std::byte>;

/// Gives nothing, and prints why, if the node must stay in the graph or is wrong.
std::optional<Constant> fold(const FillNode& node) {
  const tk::infer::Result result = tk::infer::fill(node.dtype, node.shape, node.value);
  if (!result.status.ok()) {
    std::printf("rejected:   %s\n", result.status.message());
    return std::nullopt;
  }
  if (result.bytes == tk::unknown_extent) {
    std::printf("not folded: the %s result's size is known only at run time\n", tk::name_of(result.dtype));
    return std::nullopt;
  }

  Constant constant(result.bytes);
  const tk::Status status = tk::fill(tk::TensorView(constant.data(), result.dtype, result.shape), node.value);
  if (!status.ok()) {
    std::printf("failed:     %s\n", status.message());
    return std::nullopt;
  }
  std::printf("folded:     %s,", tk::name_of(result.dtype));
  for (const std::byte byte : constant) std::printf(" %02x", std::to_integer<unsigned>(byte));
  std::printf("\n");
  return constant;
}

}  // namespace

int main() {
  const bool as_expected = fold({tk::DType::float16, {2, 3}, 1}) &&                      // an int becomes float16
                           fold({tk::DType::int8, {4}, -2.9}) &&                         // truncated to -2
                           fold({tk::DType::complex64, {}, true}) &&                     // rank 0
                           !fold({tk::DType::float32, {tk::unknown_extent, 8}, 0.5}) &&  // a dynamic batch
                           !fold({tk::DType::uint8, {4}, 300}) &&                        // the value does not fit
                           !fold({tk::DType::int32, {2, -3}, 0}) &&                      // a negative extent
                           !fold({tk::DType::float64, {1LL << 40, 1LL << 40}, 0});       // the size overflows
  return as_expected ? EXIT_SUCCESS : EXIT_FAILURE;
}
