// tk::infer on its own. The random tests hold it to the operators, call by call.
#include <string>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/tensor.hpp"

namespace tk::test {
namespace {

constexpr std::int64_t unknown = unknown_extent;

/// The dtype, the extents and the bytes, as "int8 ? 4: ?"; or the error's message.
std::string text_of(const infer::Result& result) {
  if (!result.status.ok()) return result.status.message();
  const auto number = [](std::int64_t value) { return value == unknown ? "?" : std::to_string(value); };
  std::string text = name_of(result.dtype);
  for (const std::int64_t extent : result.shape) text.append(" ").append(number(extent));
  return text.append(": ").append(number(result.bytes));
}

TEST_CASE("a Fill node folds to a constant of the dtype asked for") {
  for (const DType dtype : all_dtypes) {
    for (const Scalar& value : {Scalar(true), Scalar(1), Scalar(1.0), Scalar(std::complex<float>(1))}) {
      const infer::Result result = infer::fill(dtype, {2, 3}, value);
      REQUIRE(text_of(result) == name_of(dtype) + (" 2 3: " + std::to_string(6 * size_of(dtype))));
      const Memory buffer = heap_memory(result.bytes);
      CHECK(fill({buffer.block.get(), result.dtype, result.shape}, value).ok());
      CHECK(values_of({dtype, {6}, {1}, buffer.block.get()}) == "1 1 1 1 1 1");
    }
  }
  CHECK(text_of(infer::fill(f64, {}, 0)) == "float64: 8");
  CHECK(infer::fill(f32, {2, -1}, 0).status.code() == StatusCode::invalid_argument);
  CHECK(infer::fill(f32, {INT64_C(1) << 31, INT64_C(1) << 31}, 0).status.code() == StatusCode::invalid_argument);
  CHECK(infer::fill(f32, Shape::filled(17, 1), 0).status.code() == StatusCode::unsupported);
  CHECK(infer::fill(u8, {unknown}, -1).status.code() == StatusCode::value_out_of_range);
}

TEST_CASE("unknown extents carry over to the result") {
  CHECK(text_of(infer::fill(i8, {unknown, 4}, 0)) == "int8 ? 4: ?");
  CHECK(text_of(infer::fill(i8, {unknown, 0}, 0)) == "int8 ? 0: 0");
  CHECK(text_of(infer::scatter({f32, {7, 4}}, 0, {i64, {unknown, 4}}, {f32, {unknown, 4}})) == "float32 7 4: 112");
  CHECK(text_of(infer::gather({f16, {unknown, 4}}, 0, {i32, {9, 2}})) == "float16 9 2: 36");
  CHECK(text_of(infer::index_select({f16, {5, 4}}, -1, {i32, {unknown}})) == "float16 5 ?: ?");
  CHECK(text_of(infer::index_select({f16, {unknown, 4}}, 0, {i32, {}})) == "float16 1 4: 8");
  CHECK(text_of(infer::plan_reduce({i64, {6}}, unknown, nullptr, {f32, {3}}, 0, {f32, {6}}, Reduce::sum)) ==
        "float32 3: 12");
}

TEST_CASE("with an unknown extent, inference passes if some extent would") {
  // Only an empty index could be this wide, or of this rank; but it may be empty.
  CHECK(infer::scatter({f32, {3, 4}}, 0, {i64, {unknown, 9}}, {f32, {2, 9}}).status.ok());
  CHECK(infer::scatter({f32, {3, 4}}, 0, {i64, {unknown}}, 1).status.ok());
  CHECK(infer::fill(f64, {unknown, INT64_MAX}, 0).status.ok());
  CHECK(infer::scatter_nd({f32, {3, 4}}, {i64, {5, unknown}}, {f32, {5, 4}}).status.ok());
  CHECK(infer::scatter_nd({f32, {3, 4}}, {i64, {5, unknown}}, {f32, {5}}).status.ok());
}

TEST_CASE("with an unknown extent, inference fails if every extent would") {
  const infer::Type self{f32, {unknown, 4}};
  CHECK(infer::copy(self, {f32, {unknown, 5}}).status.code() == StatusCode::shape_mismatch);
  CHECK(infer::scatter(self, 0, {i64, {2, 5}}, {f32, {unknown, 5}}).status.code() == StatusCode::shape_mismatch);
  CHECK(infer::index_copy(self, 0, {i64, {unknown}}, {f32, {2, 3}}).status.code() == StatusCode::shape_mismatch);
  CHECK(infer::scatter_nd(self, {i64, {5, unknown}}, {f32, {5, 3}}).status.code() == StatusCode::shape_mismatch);
  CHECK(infer::gather(self, 2, {i64, {unknown, 4}}).status.code() == StatusCode::invalid_argument);
  CHECK(infer::index_select(self, 0, {f32, {unknown}}).status.code() == StatusCode::dtype_mismatch);
  CHECK(infer::scatter_arg_reduce(self, 0, {i64, {1, 4}}, self, Reduce::sum).status.code() == StatusCode::unsupported);
}

TEST_CASE("an operator takes no unknown extent") {
  float element = 0;
  CHECK(fill({&element, {unknown}}, 1).code() == StatusCode::invalid_argument);
}

}  // namespace
}  // namespace tk::test
