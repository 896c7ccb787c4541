// The rows of docs/integrating.md for hosts that CI does not run. The answers for OpenVINO's reductions of int32 are
// those of its CPU plugin, version 2026.4. The others follow from the hosts' documentation or source.
#include <algorithm>
#include <cstdint>
#include <vector>

#include <tk/tk.hpp>

#include "support/catch.hpp"

namespace {

using Ints = std::vector<std::int32_t>;

tk::ConstTensorView flat(const Ints& values) { return {values.data(), {values.size()}}; }

/// Hosts' graphs are functional, so each recipe starts with a copy.
Ints copy_of(const Ints& data) {
  Ints out(data.size());
  REQUIRE(tk::copy({out.data(), {out.size()}}, flat(data)).ok());
  return out;
}

Ints reduced(const Ints& data, const Ints& indices, const Ints& updates, tk::Reduce reduce, bool include_self,
             const tk::Options& options = {}) {
  Ints out = copy_of(data);
  const tk::TensorView view(out.data(), {out.size()});
  REQUIRE(tk::scatter_reduce(view, 0, flat(indices), flat(updates), reduce, include_self, options).ok());
  return out;
}

}  // namespace

TEST_CASE("OpenVINO's ScatterElementsUpdate: use_init_val is include_self", "[hosts]") {
  const auto update = [](tk::Reduce reduce, bool use_init_val) {
    return reduced({9, 5, -7}, {0, -1, -3, 2}, {2, -4, 3, 1}, reduce, use_init_val,
                   {.mean_rounding = tk::MeanRounding::trunc});
  };
  CHECK(update(tk::Reduce::sum, true) == Ints{14, 5, -10});
  CHECK(update(tk::Reduce::sum, false) == Ints{5, 5, -3});
  CHECK(update(tk::Reduce::prod, true) == Ints{54, 5, 28});
  CHECK(update(tk::Reduce::prod, false) == Ints{6, 5, -4});
  CHECK(update(tk::Reduce::amin, true) == Ints{2, 5, -7});
  CHECK(update(tk::Reduce::amin, false) == Ints{2, 5, -4});
  CHECK(update(tk::Reduce::amax, true) == Ints{9, 5, 1});
  CHECK(update(tk::Reduce::amax, false) == Ints{3, 5, 1});
  // The plugin rounds an integer mean toward zero, though the specification rounds it down.
  CHECK(update(tk::Reduce::mean, true) == Ints{4, 5, -3});
  CHECK(update(tk::Reduce::mean, false) == Ints{2, 5, -1});
}

TEST_CASE("OpenVINO's ScatterElementsUpdate: no reduction, on a negative axis", "[hosts]") {
  Ints out = copy_of({1, 2, 3, 4, 5, 6});
  const tk::TensorView view(out.data(), {2, 3});
  const Ints updates{70, 80};
  const auto update = [&](const Ints& indices) {
    return tk::scatter(view, -1, {indices.data(), {2, 1}}, tk::ConstTensorView(updates.data(), {2, 1})).code();
  };
  CHECK(update({-1, 0}) == tk::StatusCode::ok);
  CHECK(update({0, -4}) == tk::StatusCode::index_out_of_range);
  CHECK(out == Ints{1, 2, 70, 80, 5, 6});
}

TEST_CASE("OpenVINO's ScatterElementsUpdate: on bool, sum is OR, prod is AND, and there is no mean", "[hosts]") {
  bool out[] = {false, true};
  const bool updates[] = {true, false};
  const auto update = [&](tk::Reduce reduce) {
    return tk::scatter_reduce({out, {2}}, 0, flat({0, 1}), {updates, {2}}, reduce, true).code();
  };
  REQUIRE(update(tk::Reduce::sum) == tk::StatusCode::ok);
  CHECK((out[0] && out[1]));
  REQUIRE(update(tk::Reduce::prod) == tk::StatusCode::ok);
  CHECK((out[0] && !out[1]));
  CHECK(update(tk::Reduce::mean) == tk::StatusCode::unsupported);
}

TEST_CASE("OpenVINO's lowering of aten::index_fill_: both broadcasts are strides of 0", "[hosts]") {
  const Ints data{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const tk::Dims shape{2, 3, 2};
  const Ints index{-1, 0};
  const std::int32_t value = -5;

  Ints lowered = copy_of(data);
  const tk::ConstTensorView indices(index.data(), {2, 2, 2}, {0, 1, 0});
  const tk::ConstTensorView updates(&value, {2, 2, 2}, {0, 0, 0});
  REQUIRE(tk::scatter({lowered.data(), shape}, 1, indices, updates).ok());
  CHECK(lowered == Ints{-5, -5, 2, 3, -5, -5, -5, -5, 8, 9, -5, -5});

  Ints direct = copy_of(data);
  REQUIRE(tk::index_fill({direct.data(), shape}, 1, flat(index), value).ok());
  CHECK(direct == lowered);
}

TEST_CASE("MindSpore's Fill: the result has the type asked for, whatever the value's", "[hosts]") {
  const auto fold = []<class T>(const tk::Scalar& value, T expected) {
    const tk::infer::Result result = tk::infer::fill(tk::dtype_of<T>, {2, 3}, value);
    REQUIRE(result.status.ok());
    REQUIRE(result.bytes == 6 * static_cast<std::int64_t>(sizeof(T)));
    T constant[6] = {};
    REQUIRE(tk::fill({constant, result.dtype, result.shape}, value).ok());
    CHECK(std::count(constant, constant + 6, expected) == 6);
  };
  fold(7, 7.0F);
  fold(0.1, 0.1F);
  fold(true, std::int64_t{1});
  fold(2.0, true);

  // MindSpore casts a value that does not fit, so a backend casts it first.
  CHECK(tk::infer::fill(tk::DType::uint8, {2, 3}, -1).status.code() == tk::StatusCode::value_out_of_range);
  fold(static_cast<std::uint8_t>(-1), std::uint8_t{255});

  CHECK(tk::infer::fill(tk::DType::float32, {2, -3}, 1).status.code() == tk::StatusCode::invalid_argument);
  CHECK(tk::infer::fill(tk::DType::float32, {tk::unknown_extent, 3}, 1).bytes == tk::unknown_extent);
}

TEST_CASE("Torch-TensorRT's scatter_reduce: an integer mean rounds toward zero", "[hosts]") {
  const auto mean = [](tk::MeanRounding rounding) {
    return reduced({-1, 1, -9}, {0, 0, 1, 1}, {-2, -4, 2, 4}, tk::Reduce::mean, /*include_self=*/true,
                   {.index_policy = tk::IndexPolicy::strict, .mean_rounding = rounding});
  };
  CHECK(mean(tk::MeanRounding::trunc) == Ints{-2, 2, -9});
  CHECK(mean(tk::MeanRounding::floor) == Ints{-3, 2, -9});
}

TEST_CASE("ggml's set_rows and get_rows: one list of rows for every head, and a cache of float16", "[hosts]") {
  // In ggml's order, the cache is [2, 3, 2] and the keys are [2, 1, 2].
  std::vector<tk::Float16> cache(12);
  const tk::TensorView rows_of_heads(cache.data(), {2, 3, 2});
  const tk::Options options{.index_policy = tk::IndexPolicy::strict, .convert = true};
  const std::vector<float> keys{1, 2, 3, 2049};
  const auto set_rows = [&](std::int64_t row) {
    return tk::scatter(rows_of_heads, -2, {&row, {2, 1, 2}, {0, 1, 0}}, tk::ConstTensorView(keys.data(), {2, 1, 2}),
                       options)
        .code();
  };
  CHECK(set_rows(2) == tk::StatusCode::ok);
  CHECK(set_rows(-1) == tk::StatusCode::index_out_of_range);

  const Ints rows{2, 0, 1, 2};
  std::vector<float> out(8, -1);
  CHECK(tk::gather({out.data(), {2, 2, 2}}, rows_of_heads, -2, {rows.data(), {2, 2, 2}, {2, 1, 0}}, options).ok());
  CHECK(out == std::vector<float>{1, 2, 0, 0, 0, 0, 3, 2048});
}

TEST_CASE("StableHLO's gather clamps each coordinate, and its scatter skips a point that is outside", "[hosts]") {
  Ints operand{1, 2, 3, 4, 5, 6};
  const tk::TensorView view(operand.data(), {2, 3});
  const Ints points{-1, 2, 1, 3, 1, 0};
  const tk::ConstTensorView rows(points.data(), {3}, {2});
  const tk::ConstTensorView columns(points.data() + 1, {3}, {2});
  Ints out(3);
  CHECK(tk::index_get({out.data(), {3}}, view, 0, {rows, columns}, {.index_policy = tk::IndexPolicy::clamp}).ok());
  CHECK(out == Ints{3, 6, 4});
  CHECK(tk::index_put_reduce(view, 0, {rows, columns}, flat({10, 20, 30}), tk::Reduce::sum, true,
                             {.index_policy = tk::IndexPolicy::drop})
            .ok());
  CHECK(operand == Ints{1, 2, 3, 34, 5, 6});
}
