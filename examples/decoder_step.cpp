// What tk does in one step of a language model's decoder: it looks the token up in a bfloat16 table, into float32, and
// stores the step's float32 keys in a float16 cache that wraps round. Both calls are prepared once, and run for each
// token with no heap. A plain loop does the same, and must leave the same bits.
#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <random>
#include <vector>

#include <tk/tk.hpp>

namespace {

constexpr std::int64_t vocabulary = 8192;
constexpr std::int64_t width = 1024;
constexpr std::int64_t window = 512;  // the cache holds the keys of so many tokens
constexpr std::int64_t steps = 2000;

using Bits = std::vector<std::uint16_t>;

void require(const tk::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.message());
  std::exit(EXIT_FAILURE);
}

/// The shapes are known long before the data, so the views have no addresses.
class Decoder {
 public:
  Decoder() {
    using enum tk::DType;
    const tk::ConstTensorView one_index(nullptr, int64, {1});
    require(tk::index_select({nullptr, float32, {1, width}}, {nullptr, bfloat16, {vocabulary, width}}, 0, one_index,
                             {.index_policy = tk::IndexPolicy::strict, .prepare = &look_up_, .convert = true}));
    require(tk::index_copy({nullptr, float16, {window, width}}, 0, one_index,
                           tk::ConstTensorView(nullptr, float32, {1, width}),
                           {.index_policy = tk::IndexPolicy::modulo, .prepare = &store_, .convert = true}));
  }

  void step(const void* table, void* cache, void* hidden, std::int64_t token, std::int64_t position) const {
    // An allocator that ends the program shows that a step needs none.
    static constexpr tk::Allocator no_heap{nullptr, [](void*, std::size_t, std::size_t) -> void* { std::abort(); },
                                           [](void*, void*, std::size_t, std::size_t) {}};
    require(look_up_.run({hidden, table, &token}, {.allocator = &no_heap}));
    // A model would compute its keys from `hidden` here.
    require(store_.run({cache, &position, hidden}, {.allocator = &no_heap}));
  }

 private:
  tk::Prepared look_up_;
  tk::Prepared store_;
};

/// To nearest even, for a number in float16's normal range.
std::uint16_t to_float16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rebiased = (bits & 0x7fffffff) - ((127 - 15) << 23);
  return static_cast<std::uint16_t>((rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13 | (bits >> 16 & 0x8000));
}

void step_with_loop(const std::uint16_t* table, std::uint16_t* cache, float* hidden, std::int64_t token,
                    std::int64_t position) {
  const std::uint16_t* const embedding = table + token * width;
  for (std::int64_t i = 0; i < width; ++i) hidden[i] = std::bit_cast<float>(std::uint32_t{embedding[i]} << 16);
  std::transform(hidden, hidden + width, cache + position % window * width, to_float16);
}

template <class Step>
double best_nanoseconds(const std::vector<std::int64_t>& tokens, Step step) {
  double best = std::numeric_limits<double>::max();
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t position = 0; const std::int64_t token : tokens) step(token, position++);
    best = std::min(best, std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
  }
  return best / steps;
}

}  // namespace

int main() {
  std::mt19937 random(1);
  Bits table(vocabulary * width);
  for (auto& weight : table) weight = static_cast<std::uint16_t>(0x3c00 + (random() & 0x83ff));  // from 2^-7 to 2
  std::vector<std::int64_t> tokens(steps);
  for (auto& token : tokens) token = static_cast<std::int64_t>(random() % vocabulary);

  const Decoder decoder;
  std::vector<float> hidden(width);
  Bits expected(window * width);
  Bits actual(window * width);
  const double loop_ns = best_nanoseconds(tokens, [&](std::int64_t token, std::int64_t position) {
    step_with_loop(table.data(), expected.data(), hidden.data(), token, position);
  });
  const double tk_ns = best_nanoseconds(tokens, [&](std::int64_t token, std::int64_t position) {
    decoder.step(table.data(), actual.data(), hidden.data(), token, position);
  });
  const bool agree = actual == expected;
  std::printf("A token of %d floats, on %s: plain loop %.0f ns   tk %.0f ns   %.1fx   %s\n", int{width}, tk::isa(),
              loop_ns, tk_ns, loop_ns / tk_ns, agree ? "same bits" : "DIFFERENT");
  return agree ? EXIT_SUCCESS : EXIT_FAILURE;
}
